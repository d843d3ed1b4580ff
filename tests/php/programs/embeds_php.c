// Runs its argument as PHP. It uses two of libphp's variables, so the linker moves them here.
#include <stddef.h>

extern char executor_globals[];
extern char sapi_globals[];

int php_embed_init(int count, char** arguments);
int zend_eval_string(const char* code, void* result, const char* name);
void php_embed_shutdown(void);

int main(int count, char** arguments) {
    volatile char used = executor_globals[0] | sapi_globals[0];
    if (count < 2 || php_embed_init(1, arguments) != 0) {
        return 1;
    }
    const int status = zend_eval_string(arguments[1], NULL, "shop");
    php_embed_shutdown();
    return status | used;
}
