// Turns AMX on and makes the tables, before main.
#include <stdlib.h>

#include "amx.h"

uint16_t *gain, *bias;

__attribute__((constructor)) static void start(void) {
  AMX_ON();
  gain = aligned_alloc(64, 64);
  bias = aligned_alloc(64, 64);
  for (int lane = 0; lane < 32; lane++) gain[lane] = GAIN, bias[lane] = 8;
}
