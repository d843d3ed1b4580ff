// Waits for a line of input, and then works from the event loop.
const fs = require('fs');
const {note, spin, keepNoting} = require('./probe.js');

function listen() {
  return fs.readSync(0, Buffer.alloc(1));
}

async function work() {
  await null;
  note(); spin(1000000);
  setImmediate(function again() { work(); });
}

gc();
keepNoting();
fs.writeFileSync('ready', '');
listen();
work();
