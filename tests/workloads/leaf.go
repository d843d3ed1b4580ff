// leaf MS: spins in a function that has no frame. Frame pointers would skip its caller.
package main

import (
	"os"
	"strconv"
	"syscall"
	"time"
)

//go:noinline
func leaf(rounds int) (sum int) {
	for i := 0; i < rounds; i++ {
		sum += i ^ sum
	}
	return sum
}

//go:noinline
func caller() int {
	return leaf(1000000) + 1
}

func cpuTime() time.Duration {
	var used syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
		panic(err)
	}
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// Set in the cgo build.
var alsoRun = func() {}

func main() {
	ms, err := strconv.Atoi(os.Args[1])
	if err != nil {
		panic(err)
	}
	for cpuTime() < time.Duration(ms)*time.Millisecond {
		caller()
		alsoRun()
	}
}
