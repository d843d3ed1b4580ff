// Prints the file offsets of calls, each with the frames that Go's runtime gives it.
package main

import (
	"fmt"
	"io/ioutil"
	"runtime"
	"sort"
	"strings"
)

func fileOffset(address uintptr) uintptr {
	maps, _ := ioutil.ReadFile("/proc/self/maps")
	for _, line := range strings.Split(string(maps), "\n") {
		var start, end, offset uintptr
		var access string
		fmt.Sscanf(line, "%x-%x %s %x", &start, &end, &access, &offset)
		if start <= address && address < end {
			return address - start + offset
		}
	}
	panic("no mapping")
}

//go:noinline
func report() int {
	callers := make([]uintptr, 32)
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers)])
	for starts, more := true, true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if starts {
			fmt.Printf("\n%x", fileOffset(frame.PC))
		}
		fmt.Printf(" %s %s:%d;", frame.Function, frame.File, frame.Line)
		// Only a frame that is not inlined has a Func.
		starts = frame.Func != nil
	}
	return 1
}

type cart struct{ items int }

func (c *cart) total() int { return c.items + report() }

// A C compiler's "main.cold" would be a part of "main".
func cold(c *cart) int { return c.total() * 2 }

//go:noinline
func checkout(c *cart) int { return cold(c) + 3 }

func main() {
	sort.Search(1, func(int) bool { return checkout(&cart{2}) > 0 })
}
