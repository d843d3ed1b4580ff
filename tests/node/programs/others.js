// others.js MILLISECONDS: WebAssembly that calls back, and regular expressions.
const {note, spin, repeat} = require('./probe.js');

const sized = (bytes) => [bytes.length, ...bytes];
const text = (string) => sized([...Buffer.from(string)]);
const section = (id, bytes) => [id, ...sized(bytes)];
const [BLOCK, LOOP, END, BRANCH_IF, CALL, GET, TEE, CONSTANT, SUBTRACT] =
  [0x40, 0x03, 0x0b, 0x0d, 0x10, 0x20, 0x22, 0x41, 0x6b];
const countDown = [LOOP, BLOCK, GET, 0, CONSTANT, 1, SUBTRACT, TEE, 0, BRANCH_IF, 0, END];

// Function 0 is imported. `outer` calls 2, which has no name, and that calls `inner` and 0.
const bytes = new Uint8Array([
  0, ...Buffer.from('asm'), 1, 0, 0, 0,
  ...section(1, [1, 0x60, 1, 0x7f, 0]),
  ...section(2, [1, ...text('host'), ...text('back'), 0, 0]),
  ...section(3, [3, 0, 0, 0]),
  ...section(7, [1, ...text('outer'), 0, 3]),
  ...section(10, [3, ...sized([0, ...countDown, END]), ...sized([0, GET, 0, CALL, 1, GET, 0, CALL, 0, END]),
    ...sized([0, GET, 0, CALL, 2, END])]),
  ...section(0, [...text('name'), ...section(1, [2, 1, ...text('inner'), 3, ...text('outer')])]),
]);

function back(rounds) {
  note(); spin(rounds / 4);
}
const {outer} = new WebAssembly.Instance(new WebAssembly.Module(bytes), {host: {back}}).exports;

const subject = 'ab'.repeat(5000);
const literal = /^(a|aa|b)+c$/;
const made = new RegExp(['(b|a){9}', '[0-9]'].join(''), 'g');
gc();
gc();

function match() {
  note(); spin(50000);
  return literal.test(subject);
}
function replace() {
  note(); spin(50000);
  return subject.replace(made, '');
}

repeat(process.argv[2], function round() {
  outer(200000);
  match();
  replace();
});
