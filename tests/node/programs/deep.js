// deep.js MILLISECONDS
const {note, spin, repeat} = require('./probe.js');

function descend(depth) {
  if (depth > 1) return descend(depth - 1) + 1;
  note(); spin(200000);
  return 0;
}

repeat(process.argv[2], () => descend(1500));
