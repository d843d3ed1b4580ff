/* exported Views */

// What follows from a state. Each stage is worked out again only when its own inputs have changed.
class Views {
  /**
   * @param {Stacks} stacks
   * @param {Facets} facets
   */
  constructor(stacks, facets) {
    this.stacks = stacks;
    this.facets = facets;
    this.narrow = remembered(facets.narrow.bind(facets));
    this.weigh = remembered(this.weigh.bind(this));
    this.weighThreads = remembered(this.weighThreads.bind(this));
    this.search = remembered(this.search.bind(this));
    this.treeOf = remembered((/** @type {View} */ view, /** @type {boolean} */ inverted) =>
        new BoxTree(stacks, view, inverted));
    this.sumsOf = remembered((/** @type {View} */ view) =>
        tabulate(stacks, view, stacks.functionCount, node => stacks.functionAt(node)));
    this.barsOf = remembered(barsOf);
    this.levelBarsOf = remembered(levelBarsOf);
    this.residentsOf = remembered(residentsOf);
  }

  /** @param {State} state */
  of(state) {
    const {stacks} = this;
    const event = stacks.data.events[state.event];
    const narrowed = this.narrow(state.picks);
    const {view, count} = this.weigh(event, narrowed.isChosen, state.time, state.side);
    const {matches, found} = this.search(state.search);
    const isChosen = narrowed.picks.size > 0 ? narrowed.isChosen : undefined;
    const toBars = event.changes ? this.levelBarsOf : this.barsOf;
    return {
      event, narrowed, view, count, matches,
      matched: found && view.shown.self.reduce((sum, weight, node) => sum + weight * found[node], 0),
      threadWeights: this.weighThreads(event, state.time),
      tree: this.treeOf(view, state.inverted),
      sums: this.sumsOf(view),
      bars: stacks.data.timeline ? toBars(stacks, event.changes || event.rows, isChosen, found) : [],
      residents: stacks.data.timeline ? this.residentsOf(stacks.data, isChosen) : new Float64Array(0),
    };
  }

  /**
   * @param {EventSeries} event
   * @param {Uint8Array} isChosen
   * @param {Span | undefined} time
   * @param {string} side
   * @returns {{view: View, count: number}}
   */
  weigh(event, isChosen, time, side) {
    const {stacks} = this;
    const {rows, bins} = this.rowsFor(event, time);
    const unit = UNITS[event.unit];
    const noise = stacks.data.diff;
    let count = 0;
    if (noise) {
      const [before, after] = [0, 1].map(thread =>
          stacks.weigh(rows, row => rows.thread[row] === thread ? rows.amount[row] : 0));
      return {view: {shown: side === 'before' ? before : after, unit, diff: {before, after, noise}}, count};
    }
    const shown = stacks.weigh(rows, row => {
      const isKept = isChosen[rows.thread[row]] && isWithin(bins, rows.bin[row]);
      count += isKept ? rows.count[row] : 0;
      return isKept ? rows.amount[row] : 0;
    });
    return {view: {shown, unit}, count};
  }

  /**
   * The rows and the bins that make up a selection. Of a state, that is what is held at its end.
   * @param {EventSeries} event
   * @param {Span | undefined} time
   * @returns {{rows: Rows, bins: Span | undefined}}
   */
  rowsFor({rows, changes}, time) {
    const {timeline} = this.stacks.data;
    if (!changes || !timeline) {
      return {rows, bins: time};
    }
    const endsEarly = time && time[1] < timeline.bins - 1;
    return endsEarly ? {rows: changes, bins: [0, time[1]]} : {rows, bins: undefined};
  }

  /**
   * @param {EventSeries} event
   * @param {Span | undefined} time
   */
  weighThreads(event, time) {
    const {rows, bins} = this.rowsFor(event, time);
    const weights = new Float64Array(this.facets.threads.length + 1);
    rows.thread.forEach((thread, row) => {
      weights[thread] += isWithin(bins, rows.bin[row]) ? rows.amount[row] : 0;
    });
    return weights;
  }

  /**
   * What matches, by function and by stack.
   * @param {string} text
   */
  search(text) {
    const matches = text ? findFunctions(this.stacks, text) : undefined;
    return {matches, found: matches && this.stacks.stacksWith(matches)};
  }
}

/**
 * @param {Span | undefined} time
 * @param {number} bin
 */
function isWithin(time, bin) {
  return !time || (bin >= time[0] && bin <= time[1]);
}
