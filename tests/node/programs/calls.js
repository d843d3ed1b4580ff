// calls.js MILLISECONDS ROUNDS [ADDON]: calls of every kind, which end in a spin of so many rounds.
const vm = require('vm');
const {note, spin, repeat} = require('./probe.js');

const rounds = Number(process.argv[3]);
const addon = process.argv[4] && require(process.argv[4]);

function leaf() {
  note(); spin(rounds);
}

function Cart() {
  leaf();
}
Cart.prototype.total = function () {
  leaf();
  return 1;
};

class Shop {
  constructor() {
    leaf();
  }
  open() {
    leaf();
  }
  static größe() {
    leaf();
  }
  static 合計() {
    leaf();
  }
}

function* items() {
  leaf();
  yield 1;
  leaf();
}

function twoLines(isFirst) {
  if (isFirst) {
    leaf();
  } else {
    leaf();
  }
}

function withRest(...all) {
  leaf();
  return all.length;
}

function thrower() {
  leaf();
  throw 0;
}

function catcher() {
  try {
    thrower();
  } catch {
    leaf();
  }
}

function down(depth) {
  if (depth === 0) return leaf();
  return addon.callBack(() => down(depth - 1));
}

// More locals than a scope names in place, more registers than a byte counts, and other line ends.
const locals = Array.from({length: 300}, (_, index) => `v${index}`);
const wide = vm.runInThisContext(
  `(leaf) => function wide(n) {\r\n let ${locals.map((name) => `${name} = n`)};\u2028` +
  `const kept = () => ${locals.slice(0, 90).join('+')};\r leaf();\n` +
  `v299 = leaf(v298, ${locals.slice(90)});\n return kept; }`,
  {filename: 'wide.js', lineOffset: 10})(leaf);

const bound = withRest.bind(null, 1);
const proxy = new Proxy({}, {has: function trap() { leaf(); }});
const custom = {toJSON() { leaf(); }};

function round() {
  new Cart().total();
  new Shop().open();
  Shop.größe();
  Shop.合計();
  for (const item of items()) twoLines(item === 1);
  twoLines(false);
  bound(2, 3);
  withRest.apply(null, [1, 2]);
  catcher();
  [1].map(function each() { leaf(); });
  [2, 1].sort(() => leaf());
  JSON.stringify(custom);
  wide('key' in proxy);
  if (addon) down(2);
}

repeat(process.argv[2], round);
