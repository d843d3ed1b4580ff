/* exported showHeading, showMisfits, closePopups, applyTheme */

// Each is one line, and more would push the graph down. A popup has all notices in full.
const MOST_BANNERS = 2;

/** @param {PageData} data */
function showHeading({title, facts, notices}) {
  document.title = byId('title', HTMLElement).textContent = title;
  byId('facts', HTMLElement).append(...facts.map(fact => make('li', fact)));
  const grave = notices.filter(notice => !notice.isMinor);
  const minor = notices.filter(notice => notice.isMinor);
  const itemOf = (/** @type {PageData['notices'][0]} */ {message, hint}) =>
      make('li', message, ' ', make('span', hint));
  byId('notices', HTMLElement).append(...grave.slice(0, MOST_BANNERS).map(itemOf));
  byId('note-list', HTMLElement).append(...[...grave, ...minor].map(itemOf));
  byId('note-count', HTMLElement).textContent =
      formatCount(notices.length, grave.length > 0 ? 'warning' : 'note');
  const notes = byId('notes', HTMLDetailsElement);
  notes.hidden = notices.length === 0;
  notes.classList.toggle('grave', grave.length > 0);
  byId('notices', HTMLElement).onclick = event => {
    event.stopPropagation();
    closePopups(notes);
    notes.open = true;
  };
  document.addEventListener('click', event => closePopups(event.target));
}

/**
 * Returns whether any was open.
 * @param {EventTarget | null} spared
 */
function closePopups(spared) {
  const open = [...document.querySelectorAll('details')].filter(
      popup => popup.open && !(spared instanceof Node && popup.contains(spared)));
  for (const popup of open) {
    popup.open = false;
  }
  return open.length > 0;
}

/** @param {string[]} keys of the fragment, whose values this page has nothing for */
function showMisfits(keys) {
  const notice = byId('misfits', HTMLElement);
  notice.hidden = keys.length === 0;
  notice.textContent = `Part of the link does not fit this page, and was left out: ${keys.join(', ')}`;
}

/**
 * @param {string} theme
 * @param {boolean} isDiff
 */
function applyTheme(theme, isDiff) {
  document.documentElement.dataset.theme = theme;
  const swatches = isDiff
      ? ['grew', 'shrank', 'noise'].map(verdict => [verdict, changeColour(verdict, 0.7)])
      : KINDS.slice(0, KINDS.indexOf('marker')).map((kind, index) => [kind, kindColour(index, 'e')]);
  byId('legend', HTMLElement).replaceChildren(...swatches.map(([name, colour]) => {
    const swatch = make('i');
    swatch.style.background = colour;
    return make('li', swatch, name);
  }));
}
