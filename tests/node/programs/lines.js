// lines.js MILLISECONDS: nearly all of its time goes into one line, and into one write barrier.
const {repeat} = require('./probe.js');

// Each multiplication is checked for overflow, which tells Maglev's code where it is.
function divide(count) {
  let sum = count * count;
  sum = (sum * 1e9 + 0.5) % 1.37 % 0.011 % 1.3e-4 % 1.7e-6 % 1.9e-8 % 2.3e-10 % 2.9e-12; // The slow line.
  return sum + count * (count - 1);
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
  for (let count = 0; count < 1000; count++) global.total = divide(count);
  for (let count = 0; count < 3000; count++) renew(count);
});
