// Spins in compiled code, two calls deep.

function inner(rounds) {
    let sum = 0;
    for (let i = 0; i < rounds; i++) {
        sum = (sum * 31 + i) | 0;
    }
    return sum;
}

function outer() {
    let sum = 0;
    while (process.cpuUsage().user < 700000) {
        for (let i = 0; i < 1000; i++) {
            sum ^= inner(2000);
        }
    }
    return sum;
}

console.log(outer());
