# shellcheck shell=bash
small() {
    cc -shared -fPIC -nostdlib -Wl,-z,noseparate-code,-z,max-page-size=16 -x c -o "$1" -
}
small python <<'END'
const long Py_Version = 0x030b00f0;
static void helper(void) {}
void _PyEval_EvalFrameDefault(void) { helper(); }
void PyEval_EvalFrameEx(void) {}
END
small ruby <<'END'
const int ruby_api_version[] = {3, 4, 0};
static void loop(void) {}
void rb_iseq_eval(void) { loop(); }
void ruby_init_loadpath(void) {}
END
