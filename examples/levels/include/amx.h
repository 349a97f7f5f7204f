// AMX instructions as macros, for a Mac.
#include <stdint.h>

#define AMX(opcode, operand)                                                            \
  do {                                                                                  \
    register uint64_t x9 __asm__("x9") = (uint64_t)(operand);                           \
    __asm__ volatile(".inst 0x00201000 + 32 * " #opcode " + 9" : : "r"(x9) : "memory"); \
  } while (0)

#define AMX_ON() __asm__ volatile("nop\nnop\nnop\n.inst 0x00201220" : : : "memory")
#define LOAD_X(address) AMX(0, address)
#define LOAD_Y(address) AMX(1, address)
#define LOAD_Z(address) AMX(4, address)
#define STORE_Z(address) AMX(5, address)
#define ADD_X_TIMES_Y() AMX(14, UINT64_C(1) << 63)                            // to row 0 of Z, lane by lane
#define SHIFT_Z(bits) AMX(18, (uint64_t)(bits) << 58 | UINT64_C(4) << 47)     // to the right
