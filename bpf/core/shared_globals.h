#pragma once

#include "bpf/core/scratch.h"

volatile struct shared_globals shared SEC(".data.shared");
