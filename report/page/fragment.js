/* exported Fragment */

const SORT_KEYS = ['self', 'self-amount', 'total', 'total-amount', 'before', 'after', 'name', 'module'];

// Short tags for functions. They come from names, not ids, so a link outlives the page it was made on.
class FunctionTags {
  /** @param {Stacks} stacks */
  constructor(stacks) {
    this.tags = [''];
    /** @type {Map<string, number>} */
    this.ids = new Map();
    for (let id = 1; id < stacks.functionCount; ++id) {
      const text = `${stacks.nameOf(id)}\n${stacks.placeOf(id)}`;
      let hash = 0;
      for (let i = 0; i < text.length; ++i) {
        hash = Math.imul(hash ^ text.charCodeAt(i), 0x5bd1e995);
        hash = (hash ^ hash >>> 15) >>> 0;
      }
      while (this.ids.has(hash.toString(36))) {
        ++hash;
      }
      this.tags.push(hash.toString(36));
      this.ids.set(hash.toString(36), id);
    }
  }

  /**
   * `a.b*3.c`, since recursion can be thousands of frames deep.
   * @param {number[]} path
   */
  write(path) {
    const starts = [...path.keys()].filter(index => path[index] !== path[index - 1]);
    return starts.map((start, run) => {
      const length = (starts[run + 1] || path.length) - start;
      return this.tags[path[start]] + (length > 1 ? `*${length}` : '');
    }).join('.');
  }

  /**
   * As far as the tags are known.
   * @param {string} text
   * @param {number} longest
   */
  read(text, longest) {
    const path = [];
    for (const [tag, times = '1'] of text.split('.').map(run => run.split('*'))) {
      const id = this.ids.get(tag);
      if (!id) {
        break;
      }
      for (let left = Number(times); left > 0 && path.length < longest; --left) {
        path.push(id);
      }
    }
    return path;
  }
}

// Turns a state into a URL's fragment and back. A fragment is a stranger's text: what does not fit
// the page is left out.
class Fragment {
  /**
   * @param {Stacks} stacks
   * @param {Facets} facets
   */
  constructor(stacks, facets) {
    this.stacks = stacks;
    this.facets = facets;
    this.opening = openingState(stacks.data);
    // Most pages are opened without a zoom, and need none.
    this.tags = remembered(() => new FunctionTags(stacks));
  }

  /**
   * @param {State} state
   * @returns {[string, string][]}
   */
  fieldsOf(state) {
    const {events, timeline} = this.stacks.data;
    const seconds = (/** @type {number} */ bin) =>
        timeline && (timeline.firstBin + bin) * timeline.binUs / 1e6;
    const tags = (/** @type {number[]} */ path) => path.length > 0 ? this.tags().write(path) : '';
    return [
      ['event', events[state.event].name],
      ['side', state.side],
      ...state.picks,
      ['time', state.time ? `${seconds(state.time[0])}-${seconds(state.time[1] + 1)}` : ''],
      ['search', state.search],
      ['inverted', state.inverted ? '1' : ''],
      ['zoom', tags(state.zoom)],
      ['function', tags(state.opened ? [state.opened] : [])],
      ['sort', state.sort],
      ['reversed', state.reversed ? '1' : ''],
      ['more', [...state.more].map(([list, times]) => `${list}*${times}`).join('.')],
      ['zone', state.zone],
      ['theme', state.theme],
    ];
  }

  /**
   * Only what differs from the page as it opens.
   * @param {State} state
   */
  write(state) {
    const usual = new Map(this.fieldsOf(this.opening));
    return `${new URLSearchParams(this.fieldsOf(state).filter(([key, text]) => text !== usual.get(key)))}`;
  }

  /**
   * Returns a state whatever the text is, and the keys that it could not follow to the letter.
   * @param {string} text
   */
  read(text) {
    const {opening, stacks} = this;
    const {events, diff} = stacks.data;
    const given = new Map(new URLSearchParams(text));
    const field = (/** @type {string} */ key) => given.get(key) || '';
    const oneOf = (/** @type {string} */ key, /** @type {string[]} */ values) =>
        values.find(value => value === field(key));
    const path = (/** @type {string} */ key) =>
        field(key) ? this.tags().read(field(key), stacks.depth()) : [];
    const event = events.findIndex(({name}) => name === field('event'));
    /** @type {State} */
    const state = {
      event: event < 0 ? opening.event : event,
      side: oneOf('side', diff ? ['before'] : []) || opening.side,
      picks: this.facets.narrow(given).picks,
      time: this.readTime(field('time')),
      // The search box cannot hold a line break.
      search: field('search').replace(/[\r\n]/g, ''),
      inverted: field('inverted') === '1',
      zoom: path('zoom'),
      opened: path('function')[0] || 0,
      sort: oneOf('sort', SORT_KEYS) || '',
      reversed: field('reversed') === '1',
      more: new Map([...field('more').matchAll(/(?:^|\.)([^*]+)\*([1-9])/g)].map(
          ([, list, times]) => [list, Number(times)])),
      zone: oneOf('zone', ZONES) || opening.zone,
      theme: oneOf('theme', ['light', 'dark']) || '',
    };
    const followed = new Map(this.fieldsOf(state));
    const isOurs = (/** @type {string} */ key) =>
        followed.has(key) || /^(host|process|thread|label\..{0,40})$/.test(key);
    const misfits = [...given.keys()].filter(
        key => isOurs(key) && field(key) !== '' && field(key) !== followed.get(key));
    return {state, misfits: misfits.filter(key => key !== 'time' || !state.time)};
  }

  /**
   * The bins that `FROM-TO` in seconds touches, if any.
   * @param {string} text
   * @returns {Span | undefined}
   */
  readTime(text) {
    const {timeline} = this.stacks.data;
    const found = /^([\d.]+)-([\d.]+)$/.exec(text);
    if (!timeline || !found) {
      return undefined;
    }
    const [from, to] = found.slice(1).map(seconds => Math.round(Number(seconds) * 1e6) / timeline.binUs);
    const first = Math.max(Math.floor(from) - timeline.firstBin, 0);
    const last = Math.min(Math.ceil(to) - timeline.firstBin, timeline.bins) - 1;
    return first <= last ? [first, last] : undefined;
  }
}
