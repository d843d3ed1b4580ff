// Keeps 64 MiB and drops 256 MiB, with Go's own sampling of its heap switched on.
package main

import (
	"os"
	"runtime"
	"time"
)

var kept, cached [][]byte
var last []byte

//go:noinline
func keep() { kept = append(kept, make([]byte, 16<<10)) }

//go:noinline
func drop() { last = make([]byte, 16<<10) }

func cache() { cached = append(cached, make([]byte, 16<<10)) }

// With an argument it then fills a cache, and empties half of it once the file of that name is there.
func serve(gate string) {
	for i := 0; i < 4096; i++ {
		cache()
	}
	runtime.GC()
	step("ready", gate)
	for i := 0; i < 2048; i++ {
		cached[i] = nil
		keep()
	}
	runtime.GC()
	step("done", "end")
}

func step(reached, next string) {
	os.WriteFile(reached, nil, 0o666)
	for _, err := os.Stat(next); err != nil; _, err = os.Stat(next) {
		time.Sleep(5 * time.Millisecond)
	}
}

func main() {
	runtime.MemProfileRate = 64 << 10
	// The first collection makes its workers, which would be live under whoever began it.
	runtime.GC()
	for i := 0; i < 4096; i++ {
		keep()
		for j := 0; j < 4; j++ {
			drop()
		}
	}
	last = nil
	runtime.GC()
	// Garbage that no collection has seen.
	for i := 0; i < 512; i++ {
		drop()
	}
	runtime.MemProfile(nil, false)
	if len(os.Args) > 1 {
		serve(os.Args[1])
	}
}
