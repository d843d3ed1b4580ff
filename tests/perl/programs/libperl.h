// What a host needs of a threaded libperl, whose own headers lie outside the compiler's path.
#pragma once

#include <stdint.h>

struct interpreter;

enum { G_VOID = 1, G_DISCARD = 4, G_EVAL = 8 };

void Perl_sys_init3(int* count, char*** arguments, char*** environment);
struct interpreter* perl_alloc(void);
void perl_construct(struct interpreter* perl);
int perl_parse(struct interpreter* perl, void* add_xsubs, int count, char** arguments,
               char** environment);
int perl_run(struct interpreter* perl);
int perl_destruct(struct interpreter* perl);
void perl_free(struct interpreter* perl);
void Perl_set_context(void* perl);
int32_t Perl_call_argv(struct interpreter* perl, const char* name, int32_t flags, char** arguments);
