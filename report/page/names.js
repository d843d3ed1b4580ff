/* exported fitName, fitTitles */

const ELLIPSIS = '\u2026';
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
 * Names differ most at their ends. So arguments give way first, then the start of the scope, and
 * last the middle of the name itself.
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
      const own = short.includes('+0x') ? short : short.split(/::|[./#](?!\d)/).pop() || short;
      const tail = (/** @type {number} */ length) => ELLIPSIS + short.slice(short.length - length);
      const ends = (/** @type {number} */ length) =>
          own.slice(0, Math.floor(length / 2)) + tail(Math.ceil(length / 2));
      if (fits(tail(own.length))) {
        return longestCut(Math.min(short.length, mostLetters), tail, fits);
      }
      return fits(own) ? own : longestCut(Math.min(own.length, mostLetters), ends, fits);
    }
    short = foldArguments(name, levels);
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
