// labelled_go REQUESTS [PROFILE]: serves itself on loopback. Its two routes split the work 70:30.
package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"syscall"
	"time"
	"unsafe"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func threadTime() time.Duration {
	const threadClock = 3
	var now syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, threadClock, uintptr(unsafe.Pointer(&now)), 0)
	return time.Duration(now.Nano())
}

// For CPU time, so that a busy machine changes no share.
//
//go:noinline
func spin(length time.Duration) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for end := threadTime() + length; threadTime() < end; {
		for round := 0; round < 100000; round++ {
		}
	}
}

//go:noinline
func search() { spin(70 * time.Millisecond) }

//go:noinline
func checkout() { spin(30 * time.Millisecond) }

func route(path string, work func(), others int) {
	labels := []string{"route", path}
	for other := 0; other < others; other++ {
		labels = append(labels, fmt.Sprint("key", other), fmt.Sprint("value", other))
	}
	http.HandleFunc(path, func(_ http.ResponseWriter, request *http.Request) {
		pprof.Do(request.Context(), pprof.Labels(labels...), func(context.Context) { work() })
	})
}

func main() {
	requests, err := strconv.Atoi(os.Args[1])
	check(err)
	if len(os.Args) > 2 {
		file, err := os.Create(os.Args[2])
		check(err)
		check(pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
	}
	route("/search", search, 0)
	// More than one bucket of a map holds.
	route("/checkout", checkout, 11)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	go http.Serve(listener, nil)
	client := http.Client{Transport: &http.Transport{}}
	for ; requests > 0; requests-- {
		for _, path := range []string{"/search", "/checkout"} {
			response, err := client.Get("http://" + listener.Addr().String() + path)
			check(err)
			response.Body.Close()
		}
	}
}
