/* Makes one function of each microbenchmark in microbenchmarks.inc, and their table.
 *
 * On a chip each is one statement of assembly, so that the compiler adds nothing between its instructions.
 */
#include "microbenchmarks.h"

#include "chip.h"

#ifdef AMXGEN_EMULATE

#define BEGIN(name, valid_on, digest)                         \
    static void run_##name(uint8_t *memory, uint64_t calls) { \
        uint64_t x[18] = {(uintptr_t)memory};                 \
        (void)x;                                              \
        while (calls--) {
#define SET(r, value) x[r] = UINT64_C(value);
#define ADD(r, other) x[r] += x[other];
#define REPEAT(times) for (int i = 0; i < times; i++) {
#define ISSUE(opcode, r) amxgen_emulate(opcode, x[r]);
#define SWITCH(which) amxgen_emulate(SET_CLR, which);
#define CORE_STORE(offset) memory[offset] = 0;
#define AGAIN }
#define END }}

#else

#define BEGIN(name, valid_on, digest)                         \
    static void run_##name(uint8_t *memory, uint64_t calls) { \
        __asm__ volatile("mov x0, %1\n.p2align 6\n1:\n"
#define BITS(value, shift) "((" #value " >> " #shift ") & 0xffff)"
#define HALF(r, value, shift) \
    ".if " BITS(value, shift) "\nmovk x" #r ", #" BITS(value, shift) ", lsl #" #shift "\n.endif\n"
#define SET(r, value) "movz x" #r ", #(" #value " & 0xffff)\n" HALF(r, value, 16) HALF(r, value, 32) HALF(r, value, 48)
#define ADD(r, other) "add x" #r ", x" #r ", x" #other "\n"
#define REPEAT(times) ".rept " #times "\n"
#define ISSUE(opcode, r) ".inst 0x00201000 + 32 * " #opcode " + " #r "\n"
#define SWITCH(which) "nop\nnop\nnop\n.inst 0x00201220 + " #which "\n"
#define CORE_STORE(offset) "str xzr, [x0, #" #offset "]\n"
#define AGAIN ".endr\n"
#define END                                                                                                      \
    "subs %0, %0, #1\nb.ne 1b" : "+r"(calls) : "r"(memory)                                                       \
    : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "cc", "memory"); \
    }

#endif

#include "microbenchmarks.inc"

#undef BEGIN
#undef SET
#undef ADD
#undef REPEAT
#undef ISSUE
#undef SWITCH
#undef CORE_STORE
#undef AGAIN
#undef END
#define BEGIN(name, valid_on, digest) {#name, digest, valid_on, run_##name},
#define SET(r, value)
#define ADD(r, other)
#define REPEAT(times)
#define ISSUE(opcode, r)
#define SWITCH(which)
#define CORE_STORE(offset)
#define AGAIN
#define END

const struct microbenchmark MICROBENCHMARKS[] = {
#include "microbenchmarks.inc"
};
const size_t MICROBENCHMARK_COUNT = COUNT(MICROBENCHMARKS);
