/* Defines a parameter set, and the three operations that each family of schemes implements for it. */
#ifndef AMXKEM_SCHEME_H
#define AMXKEM_SCHEME_H

#include "job.h"

struct ntru_parameters {
    size_t kernels; /* its place in a table of kernels */
    size_t n;
    unsigned q_bits;
    bool is_hrss;
};

struct saber_parameters {
    size_t kernels;
    size_t l;
    unsigned mu, t_bits;
};

struct frodo_parameters {
    size_t kernels;
    size_t n;
    unsigned q_bits;
    bool uses_aes, is_salted;
};

struct scheme {
    amxkem_scheme sizes; /* first, so that a caller's pointer to it leads back here */
    const struct family *family;
    union {
        struct ntru_parameters ntru;
        struct saber_parameters saber;
        struct frodo_parameters frodo;
    };
};

/* `ways` operations at once: 1, or 4 in a family that batches. False, with nothing written, if randomness fails. */
struct family {
    size_t max_ways;
    bool (*keypair)(struct job *, const struct scheme *, uint8_t *pk, uint8_t *sk);
    bool (*enc)(struct job *, const struct scheme *, size_t ways, uint8_t *ct, uint8_t *ss, const uint8_t *pk);
    void (*dec)(struct job *, const struct scheme *, size_t ways, uint8_t *ss, const uint8_t *ct, const uint8_t *sk);
};

extern const struct family amxkem_ntru_family, amxkem_saber_family, amxkem_frodo_family;

#endif
