#include "inner.h"

INLINED int middle(int value) {
    return inner(value + 1) + 7;
}
