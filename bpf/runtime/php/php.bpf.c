// Walking PHP's chain of zend_execute_data.

#include "bpf/runtime/frame_window.h"
#include "bpf/runtime/php/php_code.h"

#define CALL_BYTES (CALL_WORDS * sizeof(__u64))
#define CALL_IS_TOP (1U << 17)
#define CALL_IS_GENERATOR (1U << 24)
#define UNWINDING_INSTRUCTIONS 3
#define FIRST_FRAMELESS_OPCODE 204
#define FRAMELESS_OPCODES 4
#define VALUE_IS_NULL 1
#define MOST_GENERATOR_BYTES 256

// The type of a zval, which follows its value.
static __always_inline __u8 read_type(__u64 value) {
    return read_word(value + sizeof(__u64));
}

// Most frames lie just below the one that they have called. Verified once.
__noinline int read_call(__u64 address) {
    struct sample* sample = this_cpu_sample();
    if (!sample || !may_be_object(address)) {
        return false;
    }
    if (!find_in_window(sample, address, CALL_BYTES)) {
        move_frame_window(address / PAGE_BYTES * PAGE_BYTES, address + CALL_BYTES);
    }
    const __u64* call = find_in_window(sample, address, CALL_BYTES);
    if (call) {
        __builtin_memcpy(php_of(sample)->call, call, CALL_BYTES);
    }
    return call != NULL;
}

// False where the stack is as deep as it may be. Verified once.
__noinline int push_php_frame(__u64 word, __u64 line, __u64 print) {
    struct sample* sample = this_cpu_sample();
    if (!sample || !push_frame(sample, word | php_of(sample)->leaf_flags, 0, line)) {
        return false;
    }
    php_of(sample)->leaf_flags = 0;
    return push_word(sample, print);
}

// The loop stores its instruction only before it calls or may throw. Until then the frame has an
// earlier one, perhaps of another function. C code may use the registers for anything.
static __always_inline __u64 find_instruction(struct sample* sample, bool is_running,
                                              const struct known_object* code) {
    struct php_walk* php = php_of(sample);
    __u64 first = ADDRESS_OF(code->instructions);
    __u64 bytes = LENGTH_OF(code) * PHP_INSTRUCTION_BYTES;
    __u64 address = php->call[CALL_INSTRUCTION];
    __u64 thrower = php->executor_globals + layout_of(sample)->thrower;
    if (is_running && php->instruction_register - first < bytes) {
        address = php->instruction_register;
    } else if (address - thrower <= UNWINDING_INSTRUCTIONS * PHP_INSTRUCTION_BYTES) {
        address = read_word(thrower);
    }
    return address - first < bytes && (address - first) % PHP_INSTRUCTION_BYTES == 0 ? address : 0;
}

// From 8.4 on an instruction calls some internal functions by itself, and a backtrace makes up
// their frames. False where the stack is as deep as it may be.
static __always_inline bool push_frameless_call(struct sample* sample, __u64 frame) {
    struct php_walk* php = php_of(sample);
    __u64 table = layout_of(sample)->frameless_functions;
    if (!table || PHP_OPCODE(php->instruction) - FIRST_FRAMELESS_OPCODE >= FRAMELESS_OPCODES) {
        return true;
    }
    // The call may be over. Its result is null until then.
    if (read_type(frame + (__u32)php->instruction[INSTRUCTION_RESULT]) != VALUE_IS_NULL) {
        return true;
    }
    __u64 functions = read_word(address_of_variable(table));
    __u64 function = read_word(functions + PHP_EXTENDED_VALUE(php->instruction) * sizeof(__u64));
    // For an extension that observes calls, PHP makes a real frame.
    const struct known_object* code =
        function != php->callee ? find_function(sample, function) : NULL;
    return !code || push_php_frame(function | FLAGS_OF(code) | FRAME_IS_FRAMELESS, 0, code->print);
}

// A generator that yields from an array or an iterator is linked, but no loop runs it.
static __always_inline bool has_own_loop(struct sample* sample) {
    const __u64* call = php_of(sample)->call;
    __u64 source = call[CALL_GENERATOR] + layout_of(sample)->generator_parent - 2 * sizeof(__u64);
    return call[CALL_INFO] & CALL_IS_TOP &&
           !(call[CALL_INFO] & CALL_IS_GENERATOR && read_type(source) != 0);
}

// Pushes the frame at hand, which lies at `frame`. Verified once.
__noinline int push_call(__u64 frame, __u64 flags) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return STEP_DONE;
    }
    struct php_walk* php = php_of(sample);
    __u64 function = php->call[CALL_FUNCTION];
    bool is_leaf = walk_of(sample)->frames == 0;
    const struct known_object* found = find_function(sample, function);
    // A leaf may be a trampoline. And a file's code is freed before its frame is unlinked.
    if (!found) {
        return is_leaf ? STEP_ON : end_walk(sample, WALK_BAD_FRAME);
    }
    struct known_object code = *found;
    bool is_internal =
        code.instructions == FLAGS_OF(&code) && !(code.instructions & FRAME_FUNCTION_UNREAD);
    flags |= FLAGS_OF(&code);
    if (!is_internal && !(flags & FRAME_DELEGATES) && has_own_loop(sample)) {
        flags |= FRAME_IS_ENTRY;
    }
    bool is_running = is_leaf && php->frame_register == frame;
    __u64 instruction = find_instruction(sample, is_running, &code);
    __u64 index = (instruction - ADDRESS_OF(code.instructions)) / PHP_INSTRUCTION_BYTES;
    if (is_leaf && php->frame_register != (is_internal ? php->call[CALL_CALLER] : frame)) {
        php->leaf_flags |= FRAME_MAY_HAVE_IDLE_LOOP;
    }
    // A call starts past the instructions that would receive its arguments.
    if (is_leaf && flags & (FRAME_IS_ENTRY | FRAME_DELEGATES) &&
        (php->call[CALL_INFO] & CALL_IS_GENERATOR || !instruction ||
         index <= php->call[CALL_INFO] >> 32)) {
        php->leaf_flags |= FRAME_MAY_LACK_LOOP;
    }
    __u64 line = 0;
    if (instruction && !read_user(php->instruction, PHP_INSTRUCTION_BYTES, instruction)) {
        flags |= FRAME_LINE_UNREAD;
        line = index;
        walk_of(sample)->needs |= NEEDS_RECORDER;
    } else if (instruction) {
        flags |= php_inclusion(php->instruction) << FRAME_INCLUSION_SHIFT;
        line = (__u32)php->instruction[INSTRUCTION_LINE];
        line = line <= LAST_LINE_OF(&code) ? line : 0;
        if (!(flags & FRAME_DELEGATES) && !push_frameless_call(sample, frame)) {
            return end_walk(sample, WALK_TRUNCATED);
        }
    }
    php->callee = function;
    return push_php_frame(function | flags, line, code.print) ? STEP_ON
                                                              : end_walk(sample, WALK_TRUNCATED);
}

static __always_inline void go_to_generator(struct sample* sample, __u64 generator) {
    struct php_walk* php = php_of(sample);
    php->generator = generator;
    php->waiting_frame = generator && generator != php->running_generator
                             ? read_word(generator + layout_of(sample)->generator_frame)
                             : 0;
}

// The generators that wait in `yield from` are not in the chain of frames. A placeholder stands for
// them, inside the outermost one, and each of them points to the next.
static __always_inline enum step walk_generator(struct sample* sample) {
    struct php_walk* php = php_of(sample);
    __u64 frame = php->waiting_frame;
    go_to_generator(sample, read_word(php->generator + layout_of(sample)->generator_parent));
    // The innermost one leaves the chain before it frees its variables.
    bool is_left_alone =
        !php->waiting_frame && (!php->generator || php->generator != php->running_generator);
    return read_call(frame)
               ? push_call(frame, FRAME_DELEGATES | (is_left_alone ? FRAME_IS_ENTRY : 0))
               : end_walk(sample, WALK_BAD_FRAME);
}

__noinline int step_php(void) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return STEP_DONE;
    }
    struct interpreter_walk* walk = walk_of(sample);
    struct php_walk* php = php_of(sample);
    __u64 frame = walk->frame;
    if (php->waiting_frame) {
        return walk_generator(sample);
    }
    if (!frame) {
        return end_walk(sample, WALK_COMPLETE);
    }
    if (!read_call(frame)) {
        return end_walk(sample, WALK_BAD_FRAME);
    }
    walk->frame = php->call[CALL_CALLER];
    if (php->call[CALL_FUNCTION]) {
        php->running_generator =
            php->call[CALL_INFO] & CALL_IS_GENERATOR ? php->call[CALL_GENERATOR] : 0;
        return push_call(frame, 0);
    }
    // Before 8.1, C code that calls a function may put an empty frame between.
    if (frame - php->call[CALL_THIS] < MOST_GENERATOR_BYTES) {
        go_to_generator(sample, php->call[CALL_THIS]);
    }
    return STEP_ON;
}

static long php_step(__u64 index, void* unused) {
    return as_step(step_php());
}
REPEATABLE(php_step, THIN_STEPS);

static __always_inline void read_registers(struct sample* sample) {
    const struct php_layout* layout = layout_of(sample);
    struct php_walk* php = php_of(sample);
    read_saved_registers(php->registers, FIRST_PRESERVED_REGISTER, PRESERVED_REGISTERS);
    php->frame_register = php->instruction_register = 0;
    for (int i = 0; i < PRESERVED_REGISTERS; i++) {
        php->frame_register |= i == layout->frame_register ? php->registers[i] : 0;
        php->instruction_register |= i == layout->instruction_register ? php->registers[i] : 0;
    }
}

__noinline int is_in_register(__u64 frame) {
    struct sample* sample = this_cpu_sample();
    for (int i = 0; sample && frame && i < PRESERVED_REGISTERS; i++) {
        if (php_of(sample)->registers[i] == frame) {
            return true;
        }
    }
    return false;
}

// zend_generator_resume makes a generator the innermost frame first, and links it to its caller
// then. In between it has the caller of its last turn. All along, a register holds the true caller,
// which may itself be a generator.
static __always_inline bool may_be_unlinked(struct sample* sample, __u64 frame) {
    __u64 code = layout_of(sample)->resume_code;
    const __u64* call = php_of(sample)->call;
    if (sample->walk.pc - ADDRESS_OF(code) >= code >> ADDRESS_BITS || !read_call(frame) ||
        !(call[CALL_INFO] & CALL_IS_GENERATOR) || is_in_register(frame) ||
        is_in_register(call[CALL_CALLER])) {
        return false;
    }
    return !read_call(call[CALL_CALLER]) || call[CALL_FUNCTION] ||
           !is_in_register(call[CALL_CALLER]);
}

static __always_inline void add_frames(struct sample* sample) {
    struct php_walk* php = php_of(sample);
    php->executor_globals = address_of_variable(layout_of(sample)->executor_globals);
    walk_of(sample)->frame = read_word(php->executor_globals + layout_of(sample)->current_frame);
    read_registers(sample);
    if (may_be_unlinked(sample, walk_of(sample)->frame)) {
        end_walk(sample, WALK_BAD_FRAME);
        return;
    }
    php->leaf_flags = sample->header.tid != sample->header.pid ? FRAME_ON_OTHER_THREAD : 0;
    php->era = read_request_era(sample);
    php->waiting_frame = php->running_generator = php->callee = 0;
    sample->header.interpreter_ending = WALK_TRUNCATED;
    // A step may also pass an empty frame or a placeholder.
    repeat(3 * config.max_depth + 1, php_step, NULL);
}
