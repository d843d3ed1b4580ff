// Calls a Perl sub without running a program, while a thread that runs no Perl spins beside it.
#include <pthread.h>
#include <unistd.h>

#include "tests/perl/programs/libperl.h"
#include "tests/workloads/spin.h"

FRAME void* bystander(void* perl) {
    Perl_set_context(perl);
    FOR_CPU_MS(400) {
        burn(10000);
    }
    return NULL;
}

int main(int count, char** arguments, char** environment) {
    char* options[] = {"", "-e", "sub work { my $left = 100_000; $left-- while $left }", NULL};
    Perl_sys_init3(&count, &arguments, &environment);
    struct interpreter* perl = perl_alloc();
    perl_construct(perl);
    perl_parse(perl, NULL, 3, options, NULL);
    usleep(300000);
    char* none[] = {NULL};
    pthread_t thread;
    pthread_create(&thread, NULL, bystander, perl);
    FOR_CPU_MS(400) {
        Perl_call_argv(perl, "work", G_VOID | G_DISCARD, none);
        Perl_call_argv(perl, "work", G_VOID | G_DISCARD | G_EVAL, none);
    }
    return pthread_join(thread, NULL);
}
