package main

/*
__attribute__((noipa)) void c_leaf(void) {
    for (volatile int i = 0; i < 200000; i++) {
    }
}

__attribute__((noipa)) int c_caller(void) {
    c_leaf();
    return 1;
}
*/
import "C"

func init() {
	alsoRun = func() { C.c_caller() }
}
