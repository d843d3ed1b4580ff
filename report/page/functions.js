/* exported FunctionTable */

const FIRST_FUNCTIONS = 100;

// The table of all functions, whose headings sort it.
class FunctionTable {
  /**
   * @param {Stacks} stacks
   * @param {(change: Partial<State>) => void} onSort
   * @param {() => void} onMore
   * @param {(id: number) => void} onOpen
   */
  constructor(stacks, onSort, onMore, onOpen) {
    this.stacks = stacks;
    this.onSort = onSort;
    this.table = new Table('functions', 'function', onMore, id => {
      onOpen(id);
      this.reveal(id);
    });
    this.fill = remembered(this.fill.bind(this));
  }

  /**
   * @param {ReturnType<typeof tabulate>} sums by function
   * @param {Uint8Array | undefined} matches
   * @param {State} state
   */
  show(sums, matches, {event, sort, reversed, more}) {
    const usual = this.stacks.data.events[event].sortsByTotal ? 'total' : 'self';
    this.fill(sums, matches, usual, sort || usual, reversed, limitOf(more, 'functions', FIRST_FUNCTIONS));
  }

  /**
   * @param {ReturnType<typeof tabulate>} sums
   * @param {Uint8Array | undefined} matches
   * @param {keyof Weights} usual the order that the page opens in
   * @param {string} sort
   * @param {boolean} reversed
   * @param {number} limit
   */
  fill(sums, matches, usual, sort, reversed, limit) {
    const {stacks, table} = this;
    const other = sums[usual === 'self' ? 'total' : 'self'];
    /** @type {Column[]} */
    const columns = [
      ...stacks.data.diff ? [...sums[usual], other[0]] : [...sums.self, ...sums.total],
      nameColumn('Function', id => stacks.nameOf(id)),
      {key: 'module', title: 'Module', style: 'place', text: id => stacks.placeOf(id)},
    ];
    const sorted = columns.find(column => column.key === sort) || sums[usual][0];
    // Ties, as among functions with no time of their own, fall to the other measure.
    const ids = sortBy(sums.ids.filter(id => !matches || matches[id]),
                       sorted.key.startsWith('total') ? sums.self[0] : sums.total[0]);
    const focused = [...table.head.cells].findIndex(cell => cell.contains(document.activeElement));
    // A narrow table leaves out columns, but never the one that it is sorted by.
    const kept = {...sorted, style: `${sorted.style} sorted`};
    table.fill(columns.map(column => column === sorted ? kept : column),
               reversed ? sortBy(ids, sorted).reverse() : sortBy(ids, sorted), limit);
    columns.forEach((column, index) => {
      const cell = table.head.cells[index];
      const button = cell.appendChild(make('button', ...cell.childNodes));
      button.onclick = () => this.onSort(
          {sort: column.key === usual ? '' : column.key, reversed: column === sorted && !reversed});
      if (column === sorted) {
        cell.setAttribute('aria-sort', Boolean(column.value) === reversed ? 'ascending' : 'descending');
      }
      if (index === focused) {
        button.focus({preventScroll: true});
      }
    });
  }

  firstFunction() {
    const row = this.table.body.rows[0];
    return row ? Number(row.dataset.id) : 0;
  }

  /**
   * A row's scroll margin leaves room for the details below it or beside it.
   * @param {number} id
   */
  reveal(id) {
    const row = this.table.find(id) || this.table.body.rows[0];
    if (row) {
      row.focus({preventScroll: true});
      row.scrollIntoView({block: 'nearest'});
    }
  }

  /** @param {number} id */
  mark(id) {
    for (const row of this.table.body.rows) {
      if (Number(row.dataset.id) === id) {
        row.setAttribute('aria-current', 'true');
      } else {
        row.removeAttribute('aria-current');
      }
    }
  }
}
