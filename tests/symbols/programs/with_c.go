package main

// __attribute__((noinline)) int c_part(int value) { return value * 7 + 1; }
import "C"

var fromC = C.c_part(1)
