/* exported openingState, limitOf, withMore, withOpened, withPick */

/**
 * @param {PageData} data
 * @returns {State}
 */
function openingState({events, opensOn}) {
  return {
    event: Math.max(events.findIndex(event => event.name === opensOn), 0),
    side: 'after',
    picks: new Map(),
    time: undefined,
    search: '',
    inverted: false,
    zoom: [],
    opened: 0,
    sort: '',
    reversed: false,
    more: new Map(),
    zone: ZONES[0],
    theme: '',
  };
}

/**
 * How many entries a list shows.
 * @param {State['more']} more
 * @param {string} list
 * @param {number} atFirst
 */
function limitOf(more, list, atFirst) {
  return atFirst * 8 ** (more.get(list) || 0);
}

/**
 * @param {State} state
 * @param {string} list
 */
function withMore({more}, list) {
  return {more: new Map(more).set(list, (more.get(list) || 0) + 1)};
}

/**
 * Another function's details start short again.
 * @param {State} state
 * @param {number} opened
 */
function withOpened(state, opened) {
  const kept = [...state.more].filter(([list]) => !DETAIL_LISTS.includes(list));
  const keepsAll = opened === state.opened || kept.length === state.more.size;
  return keepsAll ? {opened} : {opened, more: new Map(kept)};
}

/**
 * The other picks stay as long as they leave a thread.
 * @param {State} state
 * @param {Facets} facets
 * @param {string} key
 * @param {string} pick
 */
function withPick({picks}, facets, key, pick) {
  return {picks: facets.narrow(new Map(picks).set(key, pick)).picks};
}
