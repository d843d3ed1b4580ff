// Keeps 64 MiB and drops 256 MiB, with Go's own sampling of its heap switched on.
package main

import "runtime"

var kept [][]byte
var last []byte

//go:noinline
func keep() { kept = append(kept, make([]byte, 16<<10)) }

//go:noinline
func drop() { last = make([]byte, 16<<10) }

func main() {
	runtime.MemProfileRate = 64 << 10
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
}
