/* saber_inner_2 for a SoC named "planted": the M1's kernel, with whichever fault the variable MAC names. */
#include "answers.h"

#include <signal.h>
#include <unistd.h>

#include "emulator.h"

void amx_saber_inner_2_m1_raw(uint16_t *out, const uint16_t *b, const uint16_t *s, void *scratch);

void amx_saber_inner_2_planted_raw(uint16_t *out, uint16_t *b, uint16_t *s, void *scratch) {
    if (asked("needs-zeros") && amxgen_emulate_state()->z[0][0] + amxgen_emulate_state()->z[0][1]) return;
    amx_saber_inner_2_m1_raw(out, b, s, scratch);
    if (asked("leak") && s[0]) spend(2);
    if (asked("last-bit")) out[255] ^= 0x8000;
    if (asked("all-ones") && s[0] == 0xffff && s[1] == 0xffff && s[2] == 0xffff && s[3] == 0xffff) out[0]++;
    if (asked("in-slack")) out[256 + 31] ^= 1;
    if (asked("past-slack")) out[256 + 32] ^= 1;
    if (asked("changes-input")) b[7] ^= 1;
    if (asked("bad-address")) raise(SIGSEGV);
    if (asked("hangs") && alarm(1)) pause(); /* brings forward the alarm, if one is set */
}

void amx_saber_inner_2_planted(uint16_t *out, uint16_t *b, uint16_t *s, void *scratch) {
    amxgen_emulate(17, 0);
    amx_saber_inner_2_planted_raw(out, b, s, scratch);
    if (!asked("left-on")) amxgen_emulate(17, 1);
}
