// What a PHP exports and holds, without the rest. VERSION and BUILD may be given on the command
// line.
#include <time.h>

#ifndef VERSION
#define VERSION ""
#define BUILD "NTS"
#endif

const char header[] = "X-Powered-By: PHP/" VERSION;
const char build[] = "API20220829," BUILD;
#ifndef THREAD_SAFE
char executor_globals[2048];
#endif

void execute_ex(void) {
    while (clock() < CLOCKS_PER_SEC / 20) {
    }
}

void zend_execute(void) {
    execute_ex();
}

int main(void) {
    zend_execute();
}
