// leaf MS: spins in a function that has no frame. Frame pointers would skip its caller.
// leaf MS system: works on the system stack instead, in the collector and in the vDSO.
package main

import (
	"os"
	"runtime"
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

type node struct{ next *node }

var list *node

//go:noinline
func useSystemStack() {
	for i := 0; i < 100000; i++ {
		time.Now()
	}
	runtime.GC()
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
	system := len(os.Args) > 2
	for i := 0; system && i < 500000; i++ {
		list = &node{list}
	}
	for cpuTime() < time.Duration(ms)*time.Millisecond {
		if system {
			useSystemStack()
		} else {
			caller()
		}
		alsoRun()
	}
}
