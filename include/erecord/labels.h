// Labels the calling thread's work, for `erecord --request-labels`:
//
//     erecord_set_label("route", "/search");
//     serve(request);
//     erecord_clear_labels();
//
// For C and C++ on Linux, with nothing to link. The labels are OpenTelemetry's thread context.
// A program that will be stripped needs -Wl,--export-dynamic-symbol=otel_thread_ctx_v1.
// No function here is safe in a signal handler. See labels.md in erecord's documentation.
#pragma once

// NOLINTBEGIN(modernize-*,misc-definitions-in-headers,readability-identifier-naming): it is C too
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef MADV_DONTFORK
#error "<erecord/labels.h> needs -D_DEFAULT_SOURCE, or one of the -std=gnu* dialects"
#endif

#ifdef __cplusplus
extern "C" {
#endif

// Sets or replaces a label, from a copy of the value's first 255 bytes. Returns 0; or -1 with
// errno, and then the thread has no label of that key:
//   EINVAL  the key is empty, or longer than 64 bytes
//   ENOSPC  the process has used 64 other keys, or the thread's labels would pass 612 bytes
//   EBUSY   an OpenTelemetry SDK, or a copy of this header that is linked apart, came first
static inline int erecord_set_label(const char* key, const char* value);
// The same for a value that does not end in a zero.
static inline int erecord_set_label_bytes(const char* key, const char* value, size_t bytes);
// Sets the labels trace_id and span_id, from 16 and 8 bytes. Returns as above.
static inline int erecord_set_span(const uint8_t* trace_id, const uint8_t* span_id);
static inline void erecord_remove_label(const char* key);
// Removes all of the thread's labels, and its span.
static inline void erecord_clear_labels(void);

// The rest is private.

enum { ERECORD_LABELS_KEYS = 64, ERECORD_LABELS_KEY_BYTES = 64 };

struct erecord_labels_record {
    uint8_t trace_id[16];
    uint8_t span_id[8];
    uint8_t is_valid;
    uint8_t trace_flags;
    uint16_t used;
    // Each is a key's number, a length, and that many bytes.
    uint8_t attributes[612];
};

// OpenTelemetry's process context. A profiler finds it by the name of its mapping.
struct erecord_labels_header {
    char signature[8];
    uint32_t version;
    uint32_t payload_bytes;
    uint64_t published_ns;
    uint64_t payload;
};

struct erecord_labels_process {
    struct erecord_labels_header* header;
    int has_fork_handlers;
    int is_taken;
    // Keys are only ever added, so those below this count are read without the lock.
    int key_count;
    char keys[ERECORD_LABELS_KEYS][ERECORD_LABELS_KEY_BYTES + 1];
    uint8_t payload[128 + ERECORD_LABELS_KEYS * (ERECORD_LABELS_KEY_BYTES + 6)];
};

// All the files and libraries that include this share one of each.
#define ERECORD_LABELS_SHARED __attribute__((weak, used, visibility("default")))
ERECORD_LABELS_SHARED __thread void* otel_thread_ctx_v1;
ERECORD_LABELS_SHARED __thread struct erecord_labels_record erecord_labels_record_v1;
ERECORD_LABELS_SHARED struct erecord_labels_process erecord_labels_process_v1;
ERECORD_LABELS_SHARED pthread_mutex_t erecord_labels_lock_v1 = PTHREAD_MUTEX_INITIALIZER;
#undef ERECORD_LABELS_SHARED

// Protobuf is written backwards, so that a field's length is known before its head. These return
// the new start. This one makes a field of all from `start` to `end`.
static inline uint8_t* erecord_labels_wrap(uint8_t* start, const uint8_t* end, int field) {
    const size_t bytes = (size_t)(end - start);
    if (bytes >= 128) {
        *--start = (uint8_t)(bytes >> 7);
    }
    *--start = (uint8_t)(bytes >= 128 ? bytes | 128 : bytes);
    *--start = (uint8_t)(field << 3 | 2);
    return start;
}

// Both a KeyValue's key and an AnyValue's string are field 1.
static inline uint8_t* erecord_labels_put_text(uint8_t* end, const char* text) {
    const size_t bytes = strlen(text);
    return erecord_labels_wrap((uint8_t*)memcpy(end - bytes, text, bytes), end, 1);
}

// Makes an attribute of ProcessContext from the AnyValue between `start` and `end`.
static inline uint8_t* erecord_labels_name(uint8_t* start, const uint8_t* end, const char* key) {
    start = erecord_labels_put_text(erecord_labels_wrap(start, end, 2), key);
    return erecord_labels_wrap(start, end, 2);
}

static inline void erecord_labels_publish(int key_count) {
    struct erecord_labels_process* process = &erecord_labels_process_v1;
    struct erecord_labels_header* header = process->header;
    const uint64_t last_ns = header->published_ns;
    uint8_t* const end = process->payload + sizeof(process->payload);
    uint8_t* start = end;
    __atomic_store_n(&header->published_ns, 0, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    while (key_count-- > 0) {
        start =
            erecord_labels_wrap(erecord_labels_put_text(start, process->keys[key_count]), start, 1);
    }
    start = erecord_labels_name(erecord_labels_wrap(start, end, 5), end,
                                "threadlocal.attribute_key_map");
    start = erecord_labels_name(erecord_labels_put_text(start, "tlsdesc_v1_dev"), start,
                                "threadlocal.schema_version");
    memcpy(header->signature, "OTEL_CTX", sizeof(header->signature));
    header->version = 2;
    header->payload_bytes = (uint32_t)(end - start);
    header->payload = (uintptr_t)start;

    struct timespec now = {0, 0};
    clock_gettime(CLOCK_BOOTTIME, &now);
    const uint64_t now_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    __atomic_store_n(&header->published_ns, now_ns > last_ns ? now_ns : last_ns + 1,
                     __ATOMIC_RELEASE);
    // PR_SET_VMA_ANON_NAME. Profilers may watch for the call, even where it fails.
    prctl(0x53564d41, 0UL, header, sizeof(*header), "OTEL_CTX");
}

// Null, with errno, where it fails.
static inline struct erecord_labels_header* erecord_labels_map(void) {
    const size_t bytes = sizeof(struct erecord_labels_header);
    const int file = (int)syscall(SYS_memfd_create, "OTEL_CTX", 1U /* MFD_CLOEXEC */);
    const int has_file = file >= 0 && ftruncate(file, (off_t)bytes) == 0;
    void* memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | (has_file ? 0 : MAP_ANONYMOUS), has_file ? file : -1, 0);
    if (file >= 0) {
        close(file);
    }
    if (memory == MAP_FAILED) {
        return NULL;
    }
    madvise(memory, bytes, MADV_DONTFORK);
    return (struct erecord_labels_header*)memory;
}

static inline void erecord_labels_lock(void) {
    pthread_mutex_lock(&erecord_labels_lock_v1);
}

static inline void erecord_labels_unlock(void) {
    pthread_mutex_unlock(&erecord_labels_lock_v1);
}

// A child has the keys, but not the mapping.
static inline void erecord_labels_start_child(void) {
    struct erecord_labels_process* process = &erecord_labels_process_v1;
    process->header = process->header ? erecord_labels_map() : NULL;
    if (process->header) {
        erecord_labels_publish(process->key_count);
    }
    erecord_labels_unlock();
}

// With two lists of keys in a process, a profiler would give values the wrong names.
static inline int erecord_labels_has_other_context(void) {
    FILE* maps = fopen("/proc/self/maps", "re");
    char line[256];
    int is_found = 0;
    while (maps && !is_found && fgets(line, sizeof(line), maps)) {
        is_found = strstr(line, ":OTEL_CTX") != NULL;
    }
    if (maps) {
        fclose(maps);
    }
    return is_found;
}

// Under the lock. Returns 0, or a value for errno.
static inline int erecord_labels_start(void) {
    struct erecord_labels_process* process = &erecord_labels_process_v1;
    if (process->header) {
        return 0;
    }
    if (process->is_taken || erecord_labels_has_other_context()) {
        process->is_taken = 1;
        return EBUSY;
    }
    if (!process->has_fork_handlers &&
        pthread_atfork(erecord_labels_lock, erecord_labels_unlock, erecord_labels_start_child)) {
        return ENOMEM;
    }
    process->has_fork_handlers = 1;
    process->header = erecord_labels_map();
    return process->header ? 0 : ENOMEM;
}

static inline int erecord_labels_fail(int error) {
    errno = error;
    return -1;
}

// A key's number, or -1.
static inline int erecord_labels_find(const char* key) {
    int number = __atomic_load_n(&erecord_labels_process_v1.key_count, __ATOMIC_ACQUIRE);
    while (--number >= 0 && strcmp(erecord_labels_process_v1.keys[number], key) != 0) {
    }
    return number;
}

// A key's number, or -1 with errno.
static inline int erecord_labels_add(const char* key) {
    struct erecord_labels_process* process = &erecord_labels_process_v1;
    const size_t bytes = strlen(key);
    if (bytes == 0 || bytes > ERECORD_LABELS_KEY_BYTES) {
        return erecord_labels_fail(EINVAL);
    }
    erecord_labels_lock();
    int error = erecord_labels_start();
    int number = erecord_labels_find(key);
    if (!error && number < 0 && process->key_count == ERECORD_LABELS_KEYS) {
        error = ENOSPC;
    } else if (!error && number < 0) {
        number = process->key_count;
        memcpy(process->keys[number], key, bytes + 1);
        erecord_labels_publish(number + 1);
        __atomic_store_n(&process->key_count, number + 1, __ATOMIC_RELEASE);
    }
    erecord_labels_unlock();
    return error ? erecord_labels_fail(error) : number;
}

// A profiler reads the record while the thread is interrupted, so only the compiler needs a fence.
static inline struct erecord_labels_record* erecord_labels_open(void) {
    struct erecord_labels_record* record = &erecord_labels_record_v1;
    __atomic_store_n(&record->is_valid, 0, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return record;
}

static inline void erecord_labels_close(struct erecord_labels_record* record) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    __atomic_store_n(&record->is_valid, 1, __ATOMIC_RELAXED);
}

static inline void erecord_labels_erase(struct erecord_labels_record* record, int number) {
    for (size_t at = 0, next = 0; at < record->used; at = next) {
        next = at + 2 + record->attributes[at + 1];
        if (record->attributes[at] == number) {
            memmove(record->attributes + at, record->attributes + next, record->used - next);
            record->used = (uint16_t)(record->used - (next - at));
            return;
        }
    }
}

static inline int erecord_set_label_bytes(const char* key, const char* value, size_t bytes) {
    int number = erecord_labels_find(key);
    number = number >= 0 ? number : erecord_labels_add(key);
    if (number < 0) {
        return -1;
    }
    struct erecord_labels_record* record = erecord_labels_open();
    erecord_labels_erase(record, number);
    bytes = bytes < UINT8_MAX ? bytes : UINT8_MAX;
    const int fits = record->used + 2 + bytes <= sizeof(record->attributes);
    if (fits) {
        uint8_t* attribute = record->attributes + record->used;
        attribute[0] = (uint8_t)number;
        attribute[1] = (uint8_t)bytes;
        memcpy(attribute + 2, bytes ? value : "", bytes);
        record->used = (uint16_t)(record->used + 2 + bytes);
    }
    erecord_labels_close(record);
    otel_thread_ctx_v1 = record;
    return fits ? 0 : erecord_labels_fail(ENOSPC);
}

static inline int erecord_set_label(const char* key, const char* value) {
    return erecord_set_label_bytes(key, value, strlen(value));
}

static inline int erecord_set_span(const uint8_t* trace_id, const uint8_t* span_id) {
    if (otel_thread_ctx_v1 != &erecord_labels_record_v1) {
        erecord_labels_lock();
        const int error = erecord_labels_start();
        if (!error && erecord_labels_process_v1.header->published_ns == 0) {
            erecord_labels_publish(erecord_labels_process_v1.key_count);
        }
        erecord_labels_unlock();
        if (error) {
            return erecord_labels_fail(error);
        }
    }
    struct erecord_labels_record* record = erecord_labels_open();
    memcpy(record->trace_id, trace_id, sizeof(record->trace_id));
    memcpy(record->span_id, span_id, sizeof(record->span_id));
    erecord_labels_close(record);
    otel_thread_ctx_v1 = record;
    return 0;
}

static inline void erecord_remove_label(const char* key) {
    const int number = erecord_labels_find(key);
    struct erecord_labels_record* record = erecord_labels_open();
    erecord_labels_erase(record, number);
    erecord_labels_close(record);
}

static inline void erecord_clear_labels(void) {
    struct erecord_labels_record* record = erecord_labels_open();
    memset(record->trace_id, 0, sizeof(record->trace_id));
    memset(record->span_id, 0, sizeof(record->span_id));
    record->used = 0;
    erecord_labels_close(record);
}

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*,misc-definitions-in-headers,readability-identifier-naming)
