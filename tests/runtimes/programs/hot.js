// Spins in compiled code. The leaf is so small that many samples find it without its frame.

function inner(value) {
    return (value * value + 1) % 1009;
}

function middle(value) {
    return inner(value) + inner(value + 1);
}

function outer() {
    let sum = 0;
    while (process.cpuUsage().user < 900000) {
        for (let i = 0; i < 1000000; i++) {
            sum ^= middle(i & 1023);
        }
    }
    return sum;
}

console.log(outer());
