/* Builds the tables of table.h from the two lists that each build generates, kernels.inc and vectors.inc. */
#include "table.h"

#include "portable.h"

#define PORTABLE(name) (entry_point *)(void (*)(void))amxkem_portable_##name

const struct specification SPECIFICATIONS[] = {
#include <vectors.inc>
    {0},
};

#ifdef AMXGEN_EMULATE
#define DECLARE(symbol) entry_point symbol, symbol##_raw;
#define CODE(symbol) {NULL, NULL}, {symbol##_raw, symbol}
#else /* each .c is compiled with AMXGEN_PREFIX=c_ */
#define DECLARE(symbol) entry_point symbol, symbol##_raw, c_##symbol, c_##symbol##_raw;
#define CODE(symbol) {symbol##_raw, symbol}, {c_##symbol##_raw, c_##symbol}
#endif

/* The list includes each kernel's header for its figures. Its prototypes go under other names than ours. */
#define AMXGEN_SYMBOL(name) prototype_of_##name
#define KERNEL(name, soc, scratch_bytes, valid_on, digest) DECLARE(amx_##name##_##soc)
#include <kernels.inc>
#undef KERNEL

const struct kernel KERNELS[] = {
#define KERNEL(name, soc, scratch_bytes, valid_on, digest) \
    {#name, #soc, digest, scratch_bytes, valid_on, CODE(amx_##name##_##soc)},
#include <kernels.inc>
    {0},
};
