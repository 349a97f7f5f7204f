/* Defines TABLE, the generated kernels of one SoC, which the including file names as `soc` and `SOC`. */
#include HEADER(ntru_mul_509)
#include HEADER(ntru_mul_677)
#include HEADER(ntru_mul_701)
#include HEADER(ntru_mul_821)
#include HEADER(saber_matvec_2)
#include HEADER(saber_matvec_t_2)
#include HEADER(saber_inner_2)
#include HEADER(saber_matvec_3)
#include HEADER(saber_matvec_t_3)
#include HEADER(saber_inner_3)
#include HEADER(saber_matvec_4)
#include HEADER(saber_matvec_t_4)
#include HEADER(saber_inner_4)
#include HEADER(frodo_sample_640)
#include HEADER(frodo_transpose_640)
#include HEADER(frodo_transpose4_640)
#include HEADER(frodo_as_rows_640)
#include HEADER(frodo_sb4_640)
#include HEADER(frodo_sa_rows_640)
#include HEADER(frodo_sa4_rows_640)
#include HEADER(frodo_sample_976)
#include HEADER(frodo_transpose_976)
#include HEADER(frodo_transpose4_976)
#include HEADER(frodo_as_rows_976)
#include HEADER(frodo_sb4_976)
#include HEADER(frodo_sa_rows_976)
#include HEADER(frodo_sa4_rows_976)
#include HEADER(frodo_sample_1344)
#include HEADER(frodo_transpose_1344)
#include HEADER(frodo_transpose4_1344)
#include HEADER(frodo_as_rows_1344)
#include HEADER(frodo_sb4_1344)
#include HEADER(frodo_sa_rows_1344)
#include HEADER(frodo_sa4_rows_1344)

/* These are optional_kernels.txt. A folder from a release that lacked them still works. */
#if __has_include(HEADER(ntru_mul_trits_509)) && __has_include(HEADER(ntru_mul_trits_677)) && \
    __has_include(HEADER(ntru_mul_trits_701)) && __has_include(HEADER(ntru_mul_trits_821))
#include HEADER(ntru_mul_trits_509)
#include HEADER(ntru_mul_trits_677)
#include HEADER(ntru_mul_trits_701)
#include HEADER(ntru_mul_trits_821)
#define WITH_TRITS(present, absent) present
#else
#define WITH_TRITS(present, absent) absent
#endif

static const struct kernels TABLE = {
    .valid_on = NTRU_VALID_ON(509) & NTRU_VALID_ON(677) & NTRU_VALID_ON(701) & NTRU_VALID_ON(821) &
                SABER_VALID_ON(2) & SABER_VALID_ON(3) & SABER_VALID_ON(4) &
                FRODO_VALID_ON(640) & FRODO_VALID_ON(976) & FRODO_VALID_ON(1344),
    .ntru = {NTRU(509), NTRU(677), NTRU(701), NTRU(821)},
    .saber = {SABER(2), SABER(3), SABER(4)},
    .frodo = {FRODO(640, 160), FRODO(976, 244), FRODO(1344, 192)},
};

#undef WITH_TRITS
#undef soc
#undef SOC
#undef TABLE
