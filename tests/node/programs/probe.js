// Prints each stack that spins, as V8 itself gives it: "function|file|line;..." from the root.
const fs = require('fs');

const printed = new Set();
let isNoting = false;
let sink = 1;
Error.stackTraceLimit = 4000;

function describe(site) {
  // A computed name belongs to one closure, and not to the function.
  const name = (site.getFunctionName() || '').replace(/^\[.*/, '') || '<anonymous>';
  return `${name}|${site.getFileName() || ''}|${site.getLineNumber() || 0}`;
}

// To be called on the line that calls `spin`.
function note() {
  if (!isNoting) return;
  const holder = {};
  const usual = Error.prepareStackTrace;
  Error.prepareStackTrace = (_, sites) => sites.filter((site) => !site.isAsync()).map(describe);
  Error.captureStackTrace(holder, note);
  const line = holder.stack.reverse().join(';') + '\n';
  Error.prepareStackTrace = usual;
  if (!printed.has(line)) fs.writeFileSync(1, line);
  printed.add(line);
}

function spin(rounds) {
  let state = sink;
  for (let left = rounds; left > 0; left--) state = (Math.imul(state, 1103515245) + 12345) >> 3;
  sink = state;
}

// The first rounds note their stacks. The rest do not, as that would be most of their time.
function repeat(milliseconds, round) {
  const spent = () => process.cpuUsage().user / 1000;
  for (let count = 0, end = Infinity; count % 16 !== 0 || spent() < end; count++) {
    isNoting = count < 2;
    end = count === 2 ? spent() + Number(milliseconds) : end;
    round();
  }
}

// New code can be named only while it lives, and a busy machine delays the recorder.
process.on('exit', () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400));

module.exports = {note, spin, repeat, keepNoting: () => { isNoting = true; }};
