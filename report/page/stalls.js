/* exported Stalls */

const FIRST_STALLS = 8;

// The rows of `ereport waits`, for all that the page holds. It shows with the events that have causes.
class Stalls {
  /**
   * @param {Stacks} stacks
   * @param {() => void} onMore
   * @param {(id: number) => void} onOpen
   */
  constructor(stacks, onMore, onOpen) {
    const rows = stacks.data.stalls || [];
    this.rows = rows;
    this.table = new Table('stalls', 'row', onMore, id => onOpen(stacks.function[rows[id].node]));
    /** @type {(key: 'total' | 'count' | 'p99' | 'longest', title: string) => Column} */
    const figure = (key, title) =>
        ({key, title, style: 'number', text: id => rows[id][key].toLocaleString('en'), value: id => id});
    /** @type {Column[]} */
    this.columns = [
      figure('total', 'Total'),
      {...figure('count', 'Count'), style: 'number amount'},
      {...figure('p99', 'p99'), style: 'number amount'},
      figure('longest', 'Longest'),
      {key: 'cause', title: 'Cause', style: 'name', text: id => rows[id].cause},
      {key: 'site', title: 'Call site', style: 'name', text: id => rows[id].site},
      {key: 'waker', title: 'Ended by', style: 'place', text: id => rows[id].waker},
    ];
    this.fill = remembered((/** @type {number} */ limit) =>
        this.table.fill(this.columns, [...rows.keys()], limit));
  }

  /**
   * @param {EventSeries} event
   * @param {State['more']} more
   */
  show(event, more) {
    const isShown = event.hasCauses && this.rows.length > 0;
    byId('stalls-panel', HTMLElement).hidden = !isShown;
    if (isShown) {
      this.fill(limitOf(more, 'stalls', FIRST_STALLS));
    }
  }
}
