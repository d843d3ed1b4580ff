// The static libraries of elfutils 0.192 call these and lack them. They are libc's search trees,
// each with a lock after its root. The recorder reads a file from one thread only.
#include <search.h>
#include <stddef.h>

typedef int (*comparison)(const void*, const void*);

void eu_search_tree_init(void** root) {
    *root = NULL;
}

void eu_search_tree_fini(void** root, void (*release)(void*)) {
    tdestroy(*root, release);
    *root = NULL;
}

void* eu_tsearch(const void* key, void** root, comparison compare) {
    return tsearch(key, root, compare);
}

void* eu_tfind(const void* key, void** root, comparison compare) {
    return tfind(key, root, compare);
}

void* eu_tdelete(const void* key, void** root, comparison compare) {
    return tdelete(key, root, compare);
}
