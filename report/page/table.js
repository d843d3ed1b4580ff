/* exported Table */

const ROWS_IN_A_LEAP = 10;

// The first rows of a list, and a button for more. Filling it again keeps the focus in it.
class Table {
  /**
   * @param {string} id of the table; its button's has `more-` in front
   * @param {string} noun
   * @param {() => void} onMore
   * @param {((id: number) => void)=} onOpen
   */
  constructor(id, noun, onMore, onOpen) {
    this.element = byId(id, HTMLTableElement);
    this.head = this.element.createTHead().insertRow();
    this.body = this.element.createTBody();
    this.more = byId(`more-${id}`, HTMLButtonElement);
    this.noun = noun;
    this.onOpen = onOpen;
    this.fittedWidth = 0;
    this.more.onclick = () => {
      const shown = this.body.rows.length;
      onMore();
      this.body.rows[shown].focus();
    };
    this.body.onkeydown = event => this.onKey(event);
    new ResizeObserver(() => {
      if (this.element.clientWidth !== this.fittedWidth) {
        this.fitNames();
      }
    }).observe(this.element);
  }

  /**
   * @param {Column[]} columns
   * @param {number[]} ids
   * @param {number} limit
   */
  fill(columns, ids, limit) {
    const focused = [...this.body.rows].find(row => row === document.activeElement);
    this.head.replaceChildren(
        ...columns.map(column => Object.assign(make('th', column.title), {className: column.style})));
    this.body.replaceChildren();
    for (const id of ids.slice(0, limit)) {
      const row = this.body.appendChild(this.rowOf(columns, id));
      // Tab stops once in a table, and the arrow keys go on from there.
      row.tabIndex = id === ids[0] ? 0 : -1;
    }
    this.more.hidden = ids.length <= limit;
    this.more.textContent = `Show more (${formatCount(ids.length, this.noun)} in all)`;
    this.fitNames();
    const heir = focused && (this.find(Number(focused.dataset.id)) || this.body.rows[0]);
    if (heir) {
      heir.focus({preventScroll: true});
    }
  }

  /**
   * @param {Column[]} columns
   * @param {number} id
   */
  rowOf(columns, id) {
    const {onOpen} = this;
    const row = make('tr');
    row.dataset.id = `${id}`;
    for (const column of columns) {
      const cell = row.appendChild(make('td', column.text(id)));
      cell.className = column.style;
      if (!column.value) {
        cell.title = column.text(id);
      }
      if (column.decorate) {
        column.decorate(id, cell);
      }
    }
    if (onOpen) {
      row.className = 'opens';
      row.onclick = () => onOpen(id);
    }
    return row;
  }

  /** @param {number} id */
  find(id) {
    return [...this.body.rows].find(row => Number(row.dataset.id) === id);
  }

  fitNames() {
    this.fittedWidth = this.element.clientWidth;
    for (const style of ['name', 'place']) {
      fitTitles([...this.body.querySelectorAll('td')].filter(cell => cell.classList.contains(style)));
    }
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const row = /** @type {HTMLTableRowElement} */ (event.target);
    const {rows} = this.body;
    /** @type {Record<string, number | undefined>} */
    const steps = {
      ArrowUp: -1, ArrowDown: 1, PageUp: -ROWS_IN_A_LEAP, PageDown: ROWS_IN_A_LEAP,
      Home: -rows.length, End: rows.length,
    };
    const step = isPlainKey(event) && steps[event.key];
    if (step) {
      event.preventDefault();
      const next = rows[Math.min(Math.max(row.sectionRowIndex + step, 0), rows.length - 1)];
      next.focus({preventScroll: true});
      next.scrollIntoView({block: 'nearest'});
    } else if (event.key === 'Enter') {
      event.preventDefault();
      row.click();
    }
  }
}
