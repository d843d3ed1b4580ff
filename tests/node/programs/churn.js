// churn.js MILLISECONDS CALLS: makes functions of one shape, and has the collector move and free them.
// Each calls a witness that lives on, and whose name tells which function may be its caller.
const vm = require('vm');

const WITNESSES = 7;
const witnesses = Array.from({length: WITNESSES}, (_, number) => vm.runInThisContext(
  `(function witness${number}(sum) {
    for (let i = 0; i < 300; i++) sum = (sum * 31 + i) >> 1;
    return sum;
  })`));

const kept = [];
const end = process.cpuUsage().user + 1000 * Number(process.argv[2]);
for (let serial = 10000; process.cpuUsage().user < end; serial++) {
  const number = Math.floor(Math.random() * WITNESSES);
  const name = `fresh${number}_${serial}`;
  const fresh = vm.runInThisContext(
    `(witness) => function ${name}(sum) { return witness(sum) + 1; }`, name + '.js')(witnesses[number]);
  kept[Math.floor(Math.random() * 8)] = fresh;
  for (let call = 0; call < Number(process.argv[3]); call++) fresh(call);
  kept.forEach((older) => older(1));
  if (serial % 4 === 0) gc();
}
