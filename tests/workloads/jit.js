// jit.js SECONDS: keeps the JIT compiling new functions and dropping old ones.
const end = Date.now() + 1000 * Number(process.argv[2]);
for (let serial = 0; Date.now() < end; serial++) {
  const fresh = new Function(`return function fresh${serial}(n) {
    let sum = ${serial};
    for (let i = 0; i < n; i++) sum = (sum * 31 + i) | 0;
    return sum;
  }`)();
  for (let i = 0; i < 200; i++) fresh(50000);
}
