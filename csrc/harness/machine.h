/* The harness's inline assembly. This is the only C or C++ that depends on the processor.

   The first half defines fragments of assembly for each architecture, as strings. The second half builds statements
   from them:

     JUMP             The mnemonic of an unconditional jump.
     JUMP_OVER_FILL   The mnemonic of the jump with which PLACE skips its padding.
     NOPS_IN_8_BYTES  The number of plain `nop` instructions that fill 8 bytes.
     ADD_STEP         `%0 += %1`, which has a latency of one cycle.
     XOR_STEP         `%0 ^= %1`, which has a latency of one cycle.
     NOP_OF_4_BYTES   One no-op instruction that is 4 bytes long.
     LOOP_END         Decrements `%2`, and jumps back to the label `1` unless the result is 0.

   In the statements, `.rept N` ... `.endr` repeats instructions N times, `.p2align N` pads to a multiple of 2^N bytes,
   and `%c0` is the constant operand 0 without the prefix of an immediate. */
#pragma once

#if defined(__x86_64__)
#define JUMP "jmp"
#define JUMP_OVER_FILL "jmp"
#define NOPS_IN_8_BYTES "8"
#define ADD_STEP "add %1, %0"
#define XOR_STEP "xor %1, %0"
#define NOP_OF_4_BYTES ".byte 0x0f, 0x1f, 0x40, 0" /* This encodes `nopl 0(%rax)`. */
#define LOOP_END "sub $1, %2\njnz 1b"
#elif defined(__aarch64__)
#define JUMP "b"
#define JUMP_OVER_FILL "b.al" /* This conditional branch is always taken. Valgrind would take a plain `b` for a call. */
#define NOPS_IN_8_BYTES "2"
#define ADD_STEP "add %0, %0, %1"
#define XOR_STEP "eor %0, %0, %1"
#define NOP_OF_4_BYTES "nop"
#define LOOP_END "subs %2, %2, 1\nb.ne 1b"
#else
#error "vtable-bench supports x86-64 and aarch64"
#endif

/* Expands to padding that puts the code after it 8 * `placement` bytes into a 64-byte cache line. The padding is jumped
   over, so every placement executes the same instructions. */
#define PLACE(placement)                                  \
    __asm__ volatile(JUMP_OVER_FILL " 1f\n"               \
                     ".p2align 6\n"                       \
                     ".rept %c0 * " NOPS_IN_8_BYTES "\n"  \
                     "nop\n"                              \
                     ".endr\n"                            \
                     "1:"                                 \
                     : /* no outputs */                   \
                     : "i"(placement))

/* Expands to `count` jumps, 8 bytes apart, each to the next. Each takes an entry in the branch target buffer. */
#define JUMP_SEQUENCE(count)            \
    __asm__ volatile(".rept %c0\n"      \
                     JUMP " 1f\n"       \
                     ".p2align 3\n"     \
                     "1:\n"             \
                     ".endr"            \
                     : /* no outputs */ \
                     : "i"(count))

/* Expands to a dependency chain: `steps` copies of STEP, which is ADD_STEP or XOR_STEP, applied to `value` and
   `operand`. Each copy waits for the last, so the chain takes `steps` cycles on any processor. The early clobber (`&`)
   keeps `value` and `operand` in separate registers even when they start equal. */
#define CHAIN(STEP, steps, value, operand) \
    __asm__ volatile(".rept %c2\n" STEP "\n.endr" : "+&r"(value) : "r"(operand), "i"(steps) : "cc")

/* Expands to `++pointer`, as one instruction that stays after the loads before it and before the calls after it. The
   compiler might move an increment of its own, or make it on a copy of the pointer. */
#define ADVANCE(pointer) __asm__ volatile(ADD_STEP : "+r"(pointer) : "i"(sizeof *(pointer)) : "cc", "memory")

/* Expands to a loop that runs the assembly BODY `laps` times, with `value` as %0 and `operand` as %1. `laps` must not
   be 0, and is counted down. The loop starts a cache line, and is all assembly, so no compiler or flag can change
   it. */
#define ASM_LOOP(BODY, laps, value, operand) \
    __asm__ volatile(".p2align 6\n1:\n" BODY "\n" LOOP_END : "+r"(value), "+r"(operand), "+r"(laps) : : "cc")
