// workers.js WAVES: workers that come and go, each with a function and a file of its own.
const {Worker} = require('worker_threads');

const probe = JSON.stringify(__dirname + '/probe.js');

function start(serial) {
  const code = `const {note, spin, repeat} = require(${probe});
    ${'\n'.repeat(serial)} function work${serial}() { note(); spin(100000); }
    repeat(250, work${serial});`;
  require('fs').writeFileSync(`worker${serial}.js`, code);
  return new Promise((done) => new Worker(`./worker${serial}.js`).on('exit', done));
}

(async () => {
  for (let wave = 0; wave < Number(process.argv[2]); wave++) {
    await Promise.all([start(2 * wave), start(2 * wave + 1)]);
  }
})();
