/* exported Listing */

// In the order of ListingRow::Kind.
const ROW_KINDS = ['title', 'flag', 'gap', 'line', 'inlined', 'origin', 'instruction'];
const ROWS_AROUND_FOLD = 6;

// A function's source or its instructions, weighed by what the controls leave to show.
class Listing {
  /**
   * @param {Stacks} stacks
   * @param {string} id of its table
   * @param {string} title
   * @param {() => void} onMore
   */
  constructor(stacks, id, title, onMore) {
    this.stacks = stacks;
    this.title = title;
    this.table = new Table(id, 'row', onMore);
  }

  /**
   * @param {ListingRows | undefined} rows
   * @param {View} view
   * @param {number} whole the function's total
   * @param {State['more']} more
   */
  show(rows, view, whole, more) {
    const {stacks, table} = this;
    table.element.hidden = !rows;
    if (!rows) {
      table.fill([], [], 0);
      return;
    }
    const keys = new Map(rows.lines.map((line, index) => [line, rows.keysOfLines[index]]));
    const {self, total} =
        stacks.sumByKey(view.shown, rows.keyCount, node => keys.get(stacks.line[node]) || -1);
    /**
     * @param {string} title
     * @param {Float64Array} weights by key
     * @returns {Column}
     */
    const shares = (title, weights) => {
      const column = shareColumn(title, title, Float64Array.from(rows.key, key => weights[key]), whole);
      const text = (/** @type {number} */ id) => id >= 0 && weights[rows.key[id]] > 0 ? column.text(id) : '';
      return {...column, text, decorate: (id, cell) => cell.style.setProperty('--bar', text(id) || '0%')};
    };
    const all = [...rows.kind.keys()];
    const isKept = (/** @type {number} */ id) =>
        total[rows.key[id]] > 0 || rows.kind[id] <= ROW_KINDS.indexOf('flag');
    const ids = more.has(table.element.id) ? all : foldRows(all, isKept);
    table.fill([shares('Total', total), shares('Self', self), ...this.textColumns(rows)], ids, ids.length);
    table.more.hidden = ids.length === all.length;
    table.more.textContent = `Show all ${formatCount(all.length, 'row')}`;
  }

  /**
   * @param {ListingRows} rows
   * @returns {Column[]}
   */
  textColumns(rows) {
    const jumpedTo = new Set(rows.jumpedTo);
    const label = (/** @type {number} */ id) => (jumpedTo.has(id) ? '> ' : '') + (rows.label[id] || '');
    const widest = rows.label.reduce((most, text) => Math.max(most, text.length), 0);
    this.table.element.style.setProperty('--label', `${widest + (jumpedTo.size > 0 ? 2 : 0)}ch`);
    const kindOf = (/** @type {number} */ id) => id < 0 ? 'gap' : ROW_KINDS[rows.kind[id]];
    return [{key: 'label', title: '', style: 'label', text: label}, {
      key: 'code',
      title: this.title,
      style: 'code',
      text: id => kindOf(id) === 'gap' ? '\u2026' : rows.text[id],
      decorate(id, cell) {
        cell.classList.add(kindOf(id));
        const note = id < 0 ? `${formatCount(-id, 'row')} without samples` : rows.note[id];
        if (note) {
          cell.append('  ', make('span', note));
        }
      },
    }];
  }
}

/**
 * Puts its negative length in the place of the middle of each long run of rows that need not stay.
 * @param {number[]} ids from 0, in order
 * @param {(id: number) => boolean} isKept
 */
function foldRows(ids, isKept) {
  let start = 0;
  return [...ids.filter(isKept), ids.length].flatMap(end => {
    const run = ids.slice(start, end + 1);
    const folded = end - start - 2 * ROWS_AROUND_FOLD;
    start = end + 1;
    if (folded > ROWS_AROUND_FOLD) {
      run.splice(ROWS_AROUND_FOLD, folded, -folded);
    }
    return run;
  });
}
