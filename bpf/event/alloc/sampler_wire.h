// What the preloaded sampler tells the probe on it. Valid as C and as C++.
#pragma once

// The first argument of a site. An address and a size follow.
enum sampler_news {
    NEWS_OF_BLOCK,
    // The sampler has no room to remember it, so its release will not be told.
    NEWS_OF_UNFOLLOWED_BLOCK,
    NEWS_OF_MAPPING,
    NEWS_OF_REMAPPING,
    NEWS_OF_FREE,
    NEWS_OF_UNMAPPING,
    // A block that was told to be freed is still there, as its realloc has failed.
    NEWS_OF_FAILED_RESIZE,
};

// With a sample, that argument also has the power of two that the sampler's interval was.
#define NEWS_SHIFT 8

// Reservations are no memory yet.
#define IS_ANONYMOUS_MEMORY(protection, flags) \
    (((protection)&2 /* PROT_WRITE */) && ((flags) & (0x20 | 0x4000)) == 0x20 /* not NORESERVE */)
#define REPLACES_MAPPINGS(flags) ((flags)&0x10 /* MAP_FIXED */)
