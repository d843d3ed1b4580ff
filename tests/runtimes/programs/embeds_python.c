// A C program with a Python inside. It runs the script that it is given, with its arguments.
#include <Python.h>

int main(int argc, char** argv) {
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    PyConfig_SetBytesArgv(&config, argc, argv);
    Py_InitializeFromConfig(&config);
    FILE* script = fopen(argv[1], "r");
    return !script || PyRun_SimpleFile(script, argv[1]) != 0;
}
