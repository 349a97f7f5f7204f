/* Defines each path's table of kernels, and decides which paths this chip may run.
 *
 * AMXKEM_WITH_M1 to AMXKEM_WITH_M4 build in the generated kernels, whose headers are found as m1/... to m4/...
 */
#include "kernels.h"

#include "system.h"

#define PORTABLE_NTRU(n) {.mul = amxkem_portable_ntru_mul_##n, .scratch_bytes = PORTABLE_SCRATCH_BYTES}
#define PORTABLE_SABER(l)                                                                                   \
    {amxkem_portable_saber_matvec_##l, amxkem_portable_saber_matvec_t_##l, amxkem_portable_saber_inner_##l, \
     PORTABLE_SCRATCH_BYTES}
#define PORTABLE_FRODO(n) {.sample = amxkem_portable_frodo_sample_##n}

static const struct kernels PORTABLE = {
    .ntru = {PORTABLE_NTRU(509), PORTABLE_NTRU(677), PORTABLE_NTRU(701), PORTABLE_NTRU(821)},
    .saber = {PORTABLE_SABER(2), PORTABLE_SABER(3), PORTABLE_SABER(4)},
    .frodo = {PORTABLE_FRODO(640), PORTABLE_FRODO(976), PORTABLE_FRODO(1344)},
};

/* A universal build has one set of macros, and the kernels are only in its arm64 half. */
#if defined(__APPLE__) && !defined(__aarch64__) && !defined(AMXGEN_EMULATE)
#undef AMXKEM_WITH_M1
#undef AMXKEM_WITH_M2
#undef AMXKEM_WITH_M3
#undef AMXKEM_WITH_M4
#endif

#if defined(AMXKEM_WITH_M1) || defined(AMXKEM_WITH_M2) || defined(AMXKEM_WITH_M3) || defined(AMXKEM_WITH_M4)
#define HAS_AMX_PATH

#define PASTE(a, b, c) a##b##c
#define JOIN(a, b, c) PASTE(a, b, c)
#define QUOTE(text) #text
#define STRING(text) QUOTE(text)
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#ifndef AMXGEN_PREFIX
#define AMXGEN_PREFIX
#endif

#define HEADER(name) STRING(soc/name.h)
#define ENTRY(name) JOIN(AMXGEN_PREFIX, amx_##name##_, soc) /* which turns AMX on, and off again */
#define RAW_ENTRY(name) JOIN(ENTRY(name), _raw, )
#define SCRATCH(NAME) JOIN(AMX_##NAME##_, SOC, _SCRATCH_BYTES)
#define VALID_ON(NAME) JOIN(AMX_##NAME##_, SOC, _VALID_ON)

#define NTRU(n)                                                                                            \
    {ENTRY(ntru_mul_##n), MAX(SCRATCH(NTRU_MUL_##n), WITH_TRITS(SCRATCH(NTRU_MUL_TRITS_##n), 0)),          \
     RAW_ENTRY(ntru_mul_##n), WITH_TRITS(RAW_ENTRY(ntru_mul_trits_##n), NULL)}
#define NTRU_VALID_ON(n) (VALID_ON(NTRU_MUL_##n) & WITH_TRITS(VALID_ON(NTRU_MUL_TRITS_##n), ~0u))

#define SABER(l)                                                                 \
    {ENTRY(saber_matvec_##l), ENTRY(saber_matvec_t_##l), ENTRY(saber_inner_##l), \
     MAX(MAX(SCRATCH(SABER_MATVEC_##l), SCRATCH(SABER_MATVEC_T_##l)), SCRATCH(SABER_INNER_##l))}
#define SABER_VALID_ON(l) (VALID_ON(SABER_MATVEC_##l) & VALID_ON(SABER_MATVEC_T_##l) & VALID_ON(SABER_INNER_##l))

#define FRODO(n, strip_rows)                                                                                     \
    {ENTRY(frodo_sample_##n), ENTRY(frodo_transpose_##n), ENTRY(frodo_transpose4_##n), ENTRY(frodo_as_rows_##n), \
     ENTRY(frodo_sb4_##n), ENTRY(frodo_sa_rows_##n), ENTRY(frodo_sa4_rows_##n), strip_rows,                      \
     MAX(MAX(MAX(SCRATCH(FRODO_SAMPLE_##n), SCRATCH(FRODO_TRANSPOSE_##n)),                                       \
             MAX(SCRATCH(FRODO_TRANSPOSE4_##n), SCRATCH(FRODO_AS_ROWS_##n))),                                    \
         MAX(MAX(SCRATCH(FRODO_SB4_##n), SCRATCH(FRODO_SA_ROWS_##n)), SCRATCH(FRODO_SA4_ROWS_##n)))}
#define FRODO_VALID_ON(n)                                                                          \
    (VALID_ON(FRODO_SAMPLE_##n) & VALID_ON(FRODO_TRANSPOSE_##n) & VALID_ON(FRODO_TRANSPOSE4_##n) & \
     VALID_ON(FRODO_AS_ROWS_##n) & VALID_ON(FRODO_SB4_##n) & VALID_ON(FRODO_SA_ROWS_##n) & VALID_ON(FRODO_SA4_ROWS_##n))

#ifdef AMXKEM_WITH_M1
#define soc m1
#define SOC M1
#define TABLE M1_KERNELS
#include "kernels_amx.inc"
#endif

#ifdef AMXKEM_WITH_M2
#define soc m2
#define SOC M2
#define TABLE M2_KERNELS
#include "kernels_amx.inc"
#endif

#ifdef AMXKEM_WITH_M3
#define soc m3
#define SOC M3
#define TABLE M3_KERNELS
#include "kernels_amx.inc"
#endif

#ifdef AMXKEM_WITH_M4
#define soc m4
#define SOC M4
#define TABLE M4_KERNELS
#include "kernels_amx.inc"
#endif

/* The chip's bit in a VALID_ON mask, or 0 if it may lack AMX. Probing with an instruction could kill the process. */
static unsigned amx_generation(void) {
#ifdef AMXGEN_EMULATE
    return ~0u;
#else
    struct chip chip = amxkem_chip();
    if (chip.is_virtual) return 0;
    switch (chip.family) {
    case 0x1b588bb3: return 1;
    case 0xda33d83d: return 2;
    case 0xfa33415e:
    case 0x5f4dea93:
    case 0x72015832: return 4;
    case 0x6f5129ac:
    case 0x17d5b93a: return 8;
    default: return 0;
    }
#endif
}

static const struct kernels *if_valid(const struct kernels *kernels) {
    return kernels->valid_on & amx_generation() ? kernels : NULL;
}

#endif

#if defined(AMXGEN_EMULATE) && defined(HAS_AMX_PATH)
void amxgen_emulate(unsigned opcode, uint64_t operand);
#define SET_OR_CLR(which) amxgen_emulate(17, which)
#elif defined(__aarch64__) && defined(HAS_AMX_PATH)
#define SET_OR_CLR(which) __asm__ volatile("nop\n\tnop\n\tnop\n\t.inst 0x00201220 + " #which : : : "memory")
#else
#define SET_OR_CLR(which) (void)0
#endif

void amxkem_turn_amx_on(void) { SET_OR_CLR(0); }

void amxkem_turn_amx_off(void) { SET_OR_CLR(1); }

const struct kernels *amxkem_kernels(amxkem_path path) {
    switch (path) {
    case AMXKEM_PATH_PORTABLE: return &PORTABLE;
#ifdef AMXKEM_WITH_M1
    case AMXKEM_PATH_M1: return if_valid(&M1_KERNELS);
#endif
#ifdef AMXKEM_WITH_M2
    case AMXKEM_PATH_M2: return if_valid(&M2_KERNELS);
#endif
#ifdef AMXKEM_WITH_M3
    case AMXKEM_PATH_M3: return if_valid(&M3_KERNELS);
#endif
#ifdef AMXKEM_WITH_M4
    case AMXKEM_PATH_M4: return if_valid(&M4_KERNELS);
#endif
    default: return NULL;
    }
}

amxkem_path amxkem_best_path(void) {
#ifdef AMXKEM_WITH_M2
    if (amx_generation() == 2 && amxkem_kernels(AMXKEM_PATH_M2)) return AMXKEM_PATH_M2;
#endif
#ifdef AMXKEM_WITH_M4
    if (amx_generation() == 8 && amxkem_kernels(AMXKEM_PATH_M4)) return AMXKEM_PATH_M4;
#endif
    if (amxkem_kernels(AMXKEM_PATH_M3)) return AMXKEM_PATH_M3;
    return amxkem_kernels(AMXKEM_PATH_M1) ? AMXKEM_PATH_M1 : AMXKEM_PATH_PORTABLE;
}
