// Writes Go's own CPU profile of some work to standard output.
package main

import (
	"encoding/json"
	"os"
	"runtime/pprof"
	"strconv"
	"syscall"
)

func main() {
	if err := pprof.StartCPUProfile(os.Stdout); err != nil {
		panic(err)
	}
	defer pprof.StopCPUProfile()
	values := map[string][]float64{}
	for i := 0; i < 1000; i++ {
		values[strconv.Itoa(i)] = []float64{float64(i) / 7, 2}
	}
	for used := (syscall.Rusage{}); used.Utime.Sec < 1; syscall.Getrusage(syscall.RUSAGE_SELF, &used) {
		text, _ := json.Marshal(values)
		json.Unmarshal(text, &values)
	}
}
