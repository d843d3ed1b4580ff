// deopt.js MILLISECONDS: callers that are deoptimized while they are in a call, which then spins.
const {note, spin, repeat} = require('./probe.js');

// Only --allow-natives-syntax lets these be parsed.
const [prepare, optimize, deoptimize] =
  ['PrepareFunctionForOptimization', process.argv[3], 'DeoptimizeFunction'].map(
    (name) => new Function('f', `%${name}(f)`));

function leaf(isLast) {
  if (isLast) deoptimize(outer);
  note(); spin(isLast ? 2000000 : 1);
}
new Function('f', '%NeverOptimizeFunction(f)')(leaf);

function first(place) {
  leaf(place === 1);
}
function second(place) {
  leaf(place === 2);
}
function outer(place) {
  first(place);
  second(place);
  leaf(place === 3);
}

repeat(process.argv[2], function round() {
  for (const place of [1, 2, 3]) {
    [outer, first, second].forEach(prepare);
    outer(0); optimize(outer); outer(place);
  }
});
