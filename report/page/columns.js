/* exported tabulate, shareColumn, nameColumn, sortBy */

/**
 * @param {string} key
 * @param {string} title
 * @param {Float64Array} weights
 * @param {number} whole
 * @returns {Column}
 */
function shareColumn(key, title, weights, whole) {
  return {
    key,
    title,
    style: 'number',
    text: id => formatShare(weights[id], whole),
    value: id => weights[id],
    decorate: (id, cell) => cell.style.setProperty('--bar', formatShare(weights[id], whole)),
  };
}

/**
 * @param {string} key
 * @param {string} title
 * @param {Float64Array} weights
 * @param {Unit} unit
 * @returns {Column}
 */
function amountColumn(key, title, weights, unit) {
  return {key, title, style: 'number amount', text: id => unit.format(weights[id]), value: id => weights[id]};
}

/**
 * Sorts real changes before those within noise, which it marks with a tilde.
 * @param {keyof Weights} key
 * @param {string} title
 * @param {Noise} noise
 * @param {Float64Array} before
 * @param {Float64Array} after
 * @param {Unit} unit
 * @returns {Column}
 */
function changeColumn(key, title, noise, before, after, unit) {
  const verdict = (/** @type {number} */ id) => verdictOf(noise, before[id], after[id], key, id);
  return {
    key,
    title,
    style: 'number change',
    text: id => (verdict(id) === 'noise' ? '~ ' : '') + formatChange(after[id] - before[id], unit),
    value(id) {
      const size = Math.abs(after[id] - before[id]);
      return verdict(id) === 'noise' ? -1 / (size + 1) : size;
    },
    decorate: (id, cell) => cell.classList.add(verdict(id)),
  };
}

/**
 * @param {string} title
 * @param {(id: number) => string} text
 * @returns {Column}
 */
function nameColumn(title, text) {
  return {key: 'name', title, style: 'name', text};
}

/**
 * Sums a view by key. Returns the keys that have weight, and columns of self and of total time. The
 * first of each is the share or the change, and the others are amounts.
 * @param {Stacks} stacks
 * @param {View} view
 * @param {number} keyCount
 * @param {(node: number) => number} keyOf
 */
function tabulate(stacks, {shown, diff, unit}, keyCount, keyOf) {
  const sides = diff ? [diff.before, diff.after] : [shown];
  const [first, second] = sides.map(side => stacks.sumByKey(side, keyCount, keyOf));
  const ids = [...first.total.keys()].filter(id => first.total[id] > 0 || (diff && second.total[id] > 0));
  /**
   * @param {keyof Weights} measure
   * @param {string} title
   */
  const columnsOf = (measure, title) => diff ? [
    changeColumn(measure, `\u0394 ${title}`, diff.noise, first[measure], second[measure], unit),
    amountColumn('before', 'Before', first[measure], unit),
    amountColumn('after', 'After', second[measure], unit),
  ] : [
    shareColumn(measure, title, first[measure], shown.total[0]),
    amountColumn(`${measure}-amount`, `${title} ${unit.quantity}`, first[measure], unit),
  ];
  return {ids, self: columnsOf('self', 'Self'), total: columnsOf('total', 'Total')};
}

/**
 * @param {number[]} ids
 * @param {Column} column
 */
function sortBy(ids, {value, text}) {
  if (!value) {
    return ids.sort((a, b) => Number(text(a) > text(b)) - Number(text(a) < text(b)));
  }
  return ids.map(id => [value(id), id]).sort((a, b) => b[0] - a[0]).map(pair => pair[1]);
}
