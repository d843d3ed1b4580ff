/* exported findFunctions */

// As in report/profile/filter.cpp: taken as expressions, these would match nearly every name.
const OWN_NAME = /^\[(truncated\]|incomplete\]|no stack\]|unknown|kernel\]|vdso\]|jit:)[^|\\]*$/;
const ENDS_IN_OPERATOR = /^[^|\\]*operator(\|[|=]?|[+*^]=?|\+\+|->\*)$/;

/**
 * Undefined where the text is meant as it stands, or is no regular expression.
 * @param {string} text
 * @param {string} flags
 */
function expressionOf(text, flags) {
  if (OWN_NAME.test(text) || ENDS_IN_OPERATOR.test(text)) {
    return undefined;
  }
  try {
    // Nobody means an empty group or class by `operator()` or `new[]`, also among alternatives.
    const escapeEmpty = (/** @type {string} */ token) =>
        token.startsWith('\\') ? token : token.replace(/./g, '\\$&');
    return new RegExp(text.replace(/\\.|\(\)|\[\]/g, escapeEmpty), flags);
  } catch (error) {
    return undefined;
  }
}

/**
 * By function: whether its name holds the text, or matches it. A whole name is no expression. Only
 * a capital letter makes case matter.
 * @param {Stacks} stacks
 * @param {string} text
 */
function findFunctions(stacks, text) {
  const flags = /[A-Z]/.test(text.replace(/\\./g, '')) ? '' : 'i';
  const {texts, functions} = stacks.data;
  const isName = functions.name.some(name => texts[name] === text);
  const expression = isName ? undefined : expressionOf(text, flags);
  const matches = new Uint8Array(stacks.functionCount);
  for (let id = 1; id < matches.length; ++id) {
    const name = stacks.nameOf(id);
    const holdsText = name.includes(text) || (flags === 'i' && name.toLowerCase().includes(text));
    matches[id] = Number(holdsText || (expression !== undefined && expression.test(name)));
  }
  return matches;
}
