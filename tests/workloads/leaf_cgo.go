package main

/*
void goCallback(void);

static __attribute__((noipa)) void c_leaf(void) {
    for (volatile int i = 0; i < 500000; i++) {
    }
}

static __attribute__((noipa)) int c_caller(int calls_back) {
    c_leaf();
    if (calls_back) {
        goCallback();
    }
    return 1;
}
*/
import "C"

//export goCallback
func goCallback() {
	C.c_caller(0)
}

func init() {
	alsoRun = func() { C.c_caller(1) }
}
