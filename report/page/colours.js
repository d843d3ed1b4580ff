/* exported kindColour, changeColour, colourOfBox */

// Hue and saturation, in the order of KINDS.
const KIND_TONES = [[30, 88], [218, 72], [178, 48], [112, 46], [215, 8], [215, 16]];

/**
 * @param {number} kind
 * @param {string} name varies the shade, so that neighbours differ and a function keeps its own
 */
function kindColour(kind, name) {
  let hash = 0;
  for (let i = 0; i < Math.min(name.length, 64); ++i) {
    hash = (hash * 31 + name.charCodeAt(i)) % 9973;
  }
  const [hue, saturation] = KIND_TONES[kind];
  const shade = hash % 7;
  return isDark() ? `hsl(${hue + hash % 13 - 6}, ${saturation * 0.7}%, ${29 + shade}%)`
                  : `hsl(${hue + hash % 13 - 6}, ${saturation}%, ${72 + shade * 1.5}%)`;
}

/**
 * @param {string} verdict
 * @param {number} strength from 0 to 1
 */
function changeColour(verdict, strength) {
  if (verdict === 'noise') {
    return isDark() ? 'hsl(215, 10%, 24%)' : 'hsl(215, 14%, 89%)';
  }
  const hue = verdict === 'grew' ? 6 : 214;
  return isDark() ? `hsl(${hue}, ${40 + 30 * strength}%, ${30 + 12 * strength}%)`
                  : `hsl(${hue}, 88%, ${85 - 19 * strength}%)`;
}

/**
 * @param {BoxTree} tree
 * @param {Box} box
 * @param {Uint8Array | undefined} matches
 */
function colourOfBox({stacks, view}, box, matches) {
  if (matches) {
    const highlight = isDark() ? 'hsl(302, 50%, 42%)' : 'hsl(302, 75%, 78%)';
    return matches[box.function] ? highlight : changeColour('noise', 0);
  }
  if (view.diff) {
    const change = Math.abs(box.after - box.before) / Math.max(box.after, box.before, 1);
    const verdict = verdictOf(view.diff.noise, box.before, box.after, 'total', box.function);
    return changeColour(verdict, Math.min(2 * change, 1));
  }
  return kindColour(box.kind, stacks.nameOf(box.function));
}
