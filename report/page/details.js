/* exported Details, DETAIL_LISTS */

const FIRST_DETAILS = 12;
const DETAIL_LISTS = ['callers', 'callees', 'lines', 'source', 'instructions'];

// The callers, callees, hot lines and code of one function.
class Details {
  /**
   * @param {Stacks} stacks
   * @param {(list: string) => void} onMore
   * @param {(id: number) => void} onOpen
   * @param {(id: number) => void} onLeave takes the focus when the panel has gone
   */
  constructor(stacks, onMore, onOpen, onLeave) {
    this.panel = byId('details', HTMLElement);
    this.heading = byId('chosen', HTMLElement);
    this.stacks = stacks;
    this.onLeave = onLeave;
    this.chosen = 0;
    this.callers = new Table('callers', 'caller', () => onMore('callers'), onOpen);
    this.callees = new Table('callees', 'callee', () => onMore('callees'), onOpen);
    this.lines = new Table('lines', 'line', () => onMore('lines'));
    this.source = new Listing(stacks, 'source', 'Source', () => onMore('source'));
    this.instructions = new Listing(stacks, 'instructions', 'Instructions', () => onMore('instructions'));
    document.body.classList.toggle('has-code', Boolean(stacks.data.code));
    byId('close', HTMLElement).onclick = () => onOpen(0);
    this.show = remembered(this.show.bind(this));
  }

  /**
   * @param {View} view
   * @param {ReturnType<typeof tabulate>} sums by function
   * @param {number} chosen
   * @param {boolean} wasAskedFor otherwise a narrow page has no room for it
   * @param {State['more']} more
   */
  show(view, sums, chosen, wasAskedFor, more) {
    const {stacks, panel, chosen: previous} = this;
    const hadFocus = panel.contains(document.activeElement);
    const focused = [this.callers, this.callees, this.lines].find(
        table => table.element.contains(document.activeElement));
    panel.hidden = chosen === 0;
    panel.classList.toggle('asked-for', wasAskedFor);
    this.heading.textContent = stacks.nameOf(chosen);
    const figures = (/** @type {Column[]} */ [first, ...amounts]) =>
        `${first.title} ${first.text(chosen)} (${amounts.map(column => column.text(chosen)).join(' to ')})`;
    byId('about', HTMLElement).textContent =
        joinFacts([stacks.placeOf(chosen), figures(sums.self), figures(sums.total)]);
    this.fillLists(view, chosen, more);
    this.showCode(view, chosen, sums.total[0], more);
    this.chosen = chosen;
    if (hadFocus && panel.clientWidth === 0) {
      this.onLeave(previous);
    } else if (chosen !== previous) {
      panel.scrollTop = 0;
      if (focused) {
        // A leaf has no callees for the focus to stay in.
        const rows = [focused, this.callers, this.callees].map(table => table.body.rows[0]);
        (rows.find(Boolean) || this.heading).focus();
      }
    }
  }

  /**
   * @param {View} view
   * @param {number} chosen
   * @param {Column} totals of the functions
   * @param {State['more']} more
   */
  showCode(view, chosen, {value}, more) {
    const {code} = this.stacks.data;
    if (!code || !value) {
      return;
    }
    const {source, instructions, lacks} = code[chosen] || {lacks: ['The page holds no code for it.']};
    const note = byId('code-note', HTMLElement);
    note.textContent = joinFacts([source || instructions ? 'Shares below are of its total' : '', ...lacks]);
    note.hidden = !note.textContent;
    this.source.show(source, view, value(chosen), more);
    this.instructions.show(instructions, view, value(chosen), more);
  }

  /**
   * @param {View} view
   * @param {number} chosen
   * @param {State['more']} more
   */
  fillLists(view, chosen, more) {
    const {stacks} = this;
    const {lines, texts} = stacks.data;
    const own = (/** @type {number} */ node) => stacks.function[node];
    const caller = (/** @type {number} */ node) => stacks.functionAt(stacks.parent[node]);
    /**
     * @param {Table} table
     * @param {Column[]} columns
     * @param {number[]} ids
     */
    const fill = (table, columns, ids) => {
      table.element.hidden = ids.length === 0;
      table.fill(columns, sortBy(ids, columns[0]), limitOf(more, table.element.id, FIRST_DETAILS));
    };
    /**
     * @param {Table} table
     * @param {string} title
     * @param {(node: number) => number} keyOf
     */
    const fillCalls = (table, title, keyOf) => {
      const {ids, total} = tabulate(stacks, view, stacks.functionCount, keyOf);
      fill(table, [...view.diff ? [total[0]] : total, nameColumn(title, id => stacks.nameOf(id))], ids);
    };
    fillCalls(this.callers, 'Callers', node => own(node) === chosen ? caller(node) : -1);
    fillCalls(this.callees, 'Callees', node => caller(node) === chosen ? own(node) : -1);

    const lineOf = (/** @type {number} */ node) =>
        lines.shared ? lines.shared[stacks.line[node]] : stacks.line[node];
    // Line numbers shift from one build to the next, so a diff shows those of one side.
    const {ids, self, total} = tabulate(
        stacks, {shown: view.shown, unit: view.unit}, lines.number.length,
        node => own(node) === chosen && lines.number[lineOf(node)] > 0 ? lineOf(node) : -1);
    const where = nameColumn('Hot lines', id => `${texts[lines.file[id]]}:${lines.number[id]}`);
    fill(this.lines, [total[0], self[0], where], ids);
  }
}
