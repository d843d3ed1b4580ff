#pragma once

// The generated skeleton uses our structs without declaring them.
#include "bpf/shared.h"

#include "bpf/profiler.skel.h"
