// A C program with a Python inside. It runs the code that it is given.
void Py_Initialize(void);
int PyRun_SimpleStringFlags(const char* code, void* flags);

int main(int argc, char** argv) {
    Py_Initialize();
    return argc != 2 || PyRun_SimpleStringFlags(argv[1], 0) != 0;
}
