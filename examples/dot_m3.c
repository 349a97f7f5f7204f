// Hand-written AMX for the M3, to try `amxgen retune` on: out[128] = the lane-wise sum of rows[n][128] times w[128].
#include <stdint.h>

#define AMX(opcode, operand)                                                                   \
  do {                                                                                         \
    register uint64_t x9 __asm__("x9") = (operand);                                            \
    __asm__ volatile(".inst 0x00201000 + 32 * " #opcode " + 9" : : "r"(x9) : "memory");        \
  } while (0)
#define SWITCH(off) __asm__ volatile("nop\nnop\nnop\n.inst 0x00201220 + " #off : : : "memory")
#define FOUR_REGISTERS (UINT64_C(5) << 60)
#define FOUR_PASSES (UINT64_C(1) << 31 | 1 << 25)

void dot(uint16_t *out, const uint16_t *rows, const uint16_t *w, uint64_t n) {
  SWITCH(0);
  AMX(1, (uint64_t)w | FOUR_REGISTERS);
  for (uint64_t i = 0; i < n; i++) {
    AMX(0, (uint64_t)(rows + 128 * i) | FOUR_REGISTERS);
    AMX(18, FOUR_PASSES);
  }
  for (uint64_t part = 0; part < 4; part++) AMX(5, (uint64_t)(out + 32 * part) | 16 * part << 56);
  SWITCH(1);
}
