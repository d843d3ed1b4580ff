// A Python's loop as far as its symbols go, with a part that the compiler moves away.
const unsigned long Py_Version = 0x030b00f0;

__attribute__((cold)) void seldom(int);
void often(int);

__attribute__((noipa)) static void leave(int turn) {
    often(turn + 1);
}

// NOLINTNEXTLINE(bugprone-reserved-identifier)
void _PyEval_EvalFrameDefault(int turns) {
    for (int turn = 0; turn < turns; turn++) {
        if (turn == 77) {
            seldom(turn);
        }
        often(turn);
    }
    leave(turns);
}

void PyEval_EvalFrameEx(void) {}
