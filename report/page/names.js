/* exported fitName, fitTitles */

const ELLIPSIS = '\u2026';
// With fewer, as in `d...nd`, neither end can be read.
const FEWEST_LETTERS_FOR_BOTH_ENDS = 7;
// An operator's symbols and an arrow are no brackets, so they are tokens of their own.
const BRACKET_TOKENS = /\boperator ?(?:\(\)|\[\]|<=>|<<?=?|>>?=?|->)|->|[<>()[\]]/g;

/**
 * Puts an ellipsis for the arguments that lie deeper than `levels`. Only a bracket that follows a
 * name holds arguments: `(anonymous namespace)`, `<module>` and `(*Server)` are names themselves.
 * @param {string} name
 * @param {number} levels
 */
function foldArguments(name, levels) {
  let folded = '';
  let copied = 0;
  /** @type {{end: number, holdsArguments: boolean}[]} */
  const open = [];
  let depth = 0;
  for (const {0: token, index = 0} of name.matchAll(BRACKET_TOKENS)) {
    if ('<(['.includes(token)) {
      const holdsArguments = /[\w>)\]]/.test(name.charAt(index - 1));
      open.push({end: index + 1, holdsArguments});
      depth += Number(holdsArguments);
    } else if (token.length === 1) {
      const bracket = open.pop();
      if (bracket && bracket.holdsArguments && --depth === levels && index > bracket.end + 1) {
        folded += name.slice(copied, bracket.end) + ELLIPSIS;
        copied = index;
      }
    }
  }
  return folded + name.slice(copied);
}

/**
 * The longest of `cut(0)` to `cut(most)` that fits.
 * @param {number} most
 * @param {(length: number) => string} cut
 * @param {(text: string) => boolean} fits
 */
function longestCut(most, cut, fits) {
  let [low, high] = [0, most];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    [low, high] = fits(cut(middle)) ? [middle, high] : [low, middle - 1];
  }
  return cut(low);
}

/**
 * Gives up the start of the scope, and then the middle of the function's own name.
 * @param {string} name
 * @param {number} mostLetters
 * @param {(text: string) => boolean} fits
 */
function cutName(name, mostLetters, fits) {
  const last = name.includes('+0x') ? name : name.split(/::|[./#](?!\d)/).pop() || name;
  const tail = (/** @type {number} */ length) =>
      ELLIPSIS + name.slice(name.length - length).replace(/^\u2026/, '');
  if (fits(tail(last.length))) {
    return longestCut(Math.min(name.length, mostLetters), tail, fits);
  }
  const own = last.replace(/(.\u2026.)+$/, '') || last;
  const ends = (/** @type {number} */ length) => {
    const start = length < FEWEST_LETTERS_FOR_BOTH_ENDS ? length : Math.floor(length / 2);
    return own.slice(0, start) + ELLIPSIS + own.slice(own.length - (length - start));
  };
  return fits(own) ? own : longestCut(Math.min(own.length, mostLetters), ends, fits);
}

/**
 * Names differ most at their ends, so arguments give way first, from the innermost outwards.
 * @param {CanvasRenderingContext2D} context has the font
 * @param {string} name
 * @param {number} width
 */
function fitName(context, name, width) {
  const mostLetters = Math.max(Math.floor(width / 2), 0);
  const fits = (/** @type {string} */ text) =>
      text.length <= mostLetters && context.measureText(text).width <= width;
  let short = name;
  for (let levels = 2; !fits(short); --levels) {
    if (levels < 0) {
      return cutName(short, mostLetters, fits);
    }
    short = foldArguments(short, levels);
  }
  return short;
}

const RULER = /** @type {CanvasRenderingContext2D} */ (make('canvas').getContext('2d'));

/**
 * Shows as much of each element's title as there is room for.
 * @param {HTMLElement[]} elements all of one font, and of one width that their text does not change
 */
function fitTitles(elements) {
  if (elements.length === 0 || elements[0].clientWidth === 0) {
    return;
  }
  const {fontWeight, fontSize, fontFamily, paddingLeft, paddingRight} = getComputedStyle(elements[0]);
  const width = elements[0].clientWidth - parseFloat(paddingLeft) - parseFloat(paddingRight) - 1;
  RULER.font = `${fontWeight} ${fontSize} ${fontFamily}`;
  for (const element of elements) {
    element.textContent = fitName(RULER, element.title, width);
  }
}
