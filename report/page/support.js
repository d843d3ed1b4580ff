'use strict';
/* exported byId, make, themeColour, isDark, prepareCanvas, UNITS, formatShare, formatChange,
   formatCount, verdictOf, fontOfSize, joinFacts, isPlainKey, remembered */

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) {
    throw new Error(`the page has no ${id}`);
  }
  return found;
}

/**
 * Names come from the profiled program, so they only ever enter the page as text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {...(string | Node)} children
 */
function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/**
 * False for the browser's own shortcuts, such as Alt and the left arrow.
 * @param {KeyboardEvent} event
 */
function isPlainKey(event) {
  return !event.ctrlKey && !event.metaKey && !event.altKey;
}

/**
 * Runs `work` only when an argument is not the one of the call before.
 * @template {unknown[]} Inputs
 * @template Result
 * @param {(...inputs: Inputs) => Result} work
 * @returns {(...inputs: Inputs) => Result}
 */
function remembered(work) {
  /** @type {{inputs: Inputs, result: Result} | undefined} */
  let last;
  return (...inputs) => {
    if (!last || last.inputs.some((input, index) => input !== inputs[index])) {
      last = {inputs, result: work(...inputs)};
    }
    return last.result;
  };
}

/** @param {string[]} facts of which the empty ones are left out */
function joinFacts(facts) {
  return facts.filter(Boolean).join(' \u00b7 ');
}

/** @param {string} name */
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

function isDark() {
  return document.documentElement.dataset.theme === 'dark';
}

/** @param {number} pixels */
function fontOfSize(pixels) {
  return `${pixels}px system-ui, sans-serif`;
}

/**
 * Clears the canvas, and scales it so that it is drawn in CSS pixels and still sharp.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
function prepareCanvas(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = 'middle';
  return context;
}

/** @param {number} us */
function formatTime(us) {
  const seconds = us / 1e6;
  if (seconds < 0.9995) {
    return `${(us / 1e3).toFixed(us > 0 && us < 9950 ? 1 : 0)} ms`;
  }
  if (seconds < 1000) {
    return `${seconds.toFixed(seconds < 9.995 ? 2 : 1)} s`;
  }
  return seconds < 36000 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** @param {number} bytes */
function formatSize(bytes) {
  const names = ['KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
  const power = names.filter((_, index) => bytes >= 1023.95 * 1024 ** index).length;
  return power === 0 ? `${Math.round(bytes)} B` : `${(bytes / 1024 ** power).toFixed(1)} ${names[power - 1]}`;
}

/** @param {number} count */
function formatEvents(count) {
  return count < 1e6 ? Math.round(count).toLocaleString('en')
                     : count.toLocaleString('en', {notation: 'compact', maximumSignificantDigits: 3});
}

/** @type {Record<string, Unit>} */
const UNITS = {
  nanoseconds: {quantity: 'time', format: formatTime, formatRate: rate => rate.toFixed(2)},
  bytes: {quantity: 'size', format: formatSize, formatRate: rate => formatSize(rate * 1e6)},
  count: {quantity: 'count', format: formatEvents, formatRate: rate => formatEvents(rate * 1e6)},
};

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole) {
  return `${(whole > 0 ? 100 * part / whole : 0).toFixed(1)}%`;
}

/**
 * @param {number} amount
 * @param {Unit} unit
 */
function formatChange(amount, unit) {
  return (amount < 0 ? '-' : '+') + unit.format(Math.abs(amount));
}

/**
 * @param {number} count
 * @param {string} noun
 */
function formatCount(count, noun) {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/**
 * The test of NoiseModel::exceeded_by, which explains it.
 * @param {Noise} noise
 * @param {number} before
 * @param {number} after
 * @param {keyof Weights} measure
 * @param {number} id of the function
 */
function verdictOf(noise, before, after, measure, id) {
  if (noise.spread && Math.abs(after - before) <= noise.spread[measure][id] * (before + after)) {
    return 'noise';
  }
  const periods = noise.beforeStep + noise.afterStep;
  const common = (before * noise.afterStep + after * noise.beforeStep) / periods;
  const change = Math.abs(after - before) - Math.max(noise.beforeStep, noise.afterStep);
  if (change <= noise.sigmas * Math.sqrt(common * periods) || change <= noise.drift * common) {
    return 'noise';
  }
  return after > before ? 'grew' : 'shrank';
}
