#include <erecord/labels.h>

void set_tenant(const char* tenant) {
    erecord_set_label("tenant", tenant);
}
