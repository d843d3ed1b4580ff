// lines.js MILLISECONDS: nearly all of its time goes into one line, and into one write barrier.
const {repeat} = require('./probe.js');

function divide(first, second) {
  let sum = first * second;
  sum = (sum + 1) % 1.37 % 0.011 % 0.00013; // The slow line.
  return sum * first;
}

function store(holder, value) {
  holder.value = value;
}
function make(value) {
  return {value};
}
let young = make(0);
const old = make(young);
gc();
gc();
function renew(count) {
  store(old, young);
  young = make(count);
}

repeat(process.argv[2], () => {
  for (let count = 0; count < 1000; count++) divide(count + 0.5, 1e9);
  for (let count = 0; count < 3000; count++) renew(count);
});
