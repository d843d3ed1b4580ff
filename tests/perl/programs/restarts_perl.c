// Runs one interpreter after another, each on a program that differs only in a number.
#include <stdio.h>
#include <unistd.h>

#include "tests/perl/programs/libperl.h"

int main(int count, char** arguments, char** environment) {
    Perl_sys_init3(&count, &arguments, &environment);
    usleep(300000);
    for (int number = 1000; number < 1150; number++) {
        char program[200];
        snprintf(program, sizeof(program),
                 "sub caller_%d { spin() } caller_%d();\n"
                 "# line %d brief_%d\n"
                 "sub spin { my $left = 200_000; $left-- while $left }",
                 number, number, number, number);
        char* options[] = {"", "-e", program, NULL};
        struct interpreter* perl = perl_alloc();
        perl_construct(perl);
        perl_parse(perl, NULL, 3, options, NULL);
        perl_run(perl);
        perl_destruct(perl);
        perl_free(perl);
    }
    return 0;
}
