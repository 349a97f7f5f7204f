// Hand-written AMX, to try `amxgen analyze` and `amxgen retune` on: out[i] = (GAIN * in[i] + 8 mod 65536) / 16.
#include <string.h>

#include "amx.h"

extern uint16_t *gain, *bias;

static void adjust_32(uint16_t *out, const uint16_t *in) {
  LOAD_X(in);
  LOAD_Z(bias);
  ADD_X_TIMES_Y();
  SHIFT_Z(4);
  STORE_Z(out);
}

void adjust(uint16_t *out, const uint16_t *in, int count) {
  int done = 0;
  LOAD_Y(gain);
  for (; done + 32 <= count; done += 32) adjust_32(out + done, in + done);
  uint16_t rest[32] = {0};
  memcpy(rest, in + done, sizeof *in * (count - done));
  adjust_32(rest, rest);
  memcpy(out + done, rest, sizeof *out * (count - done));
}
