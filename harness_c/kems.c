/* Checks each parameter set of the KEM library on each path against the portable one, and times it. */
#include "parts.h"

#include <stdlib.h>
#include <string.h>

#include "amxkem.h"
#include "chip.h"

enum operation { KEYPAIR, ENC, DEC, ENC4, DEC4 };
enum { BATCH = 4 };
static const char *const COLUMN_NAMES[COLUMNS] = {"keypair", "enc", "dec", "enc4", "dec4"};
static const double SECONDS_FOR_A_SCHEME = 2;
static const struct {
    amxkem_path path;
    const char *name;
} PATHS[] = {{AMXKEM_PATH_PORTABLE, "portable-c"}, {AMXKEM_PATH_M1, "m1"}, {AMXKEM_PATH_M3, "m3"},
             {AMXKEM_PATH_M2, "m2"}, {AMXKEM_PATH_M4, "m4"}};

struct job {
    const amxkem_scheme *scheme;
    amxkem_path path;
    enum operation operation;
    uint8_t *pk, *sk, *ct, *sent, *received;
    size_t bytes; /* of all five, which lie end to end */
};

static int repeatable_random(void *context, uint8_t *out, size_t bytes) {
    (void)context;
    random_bytes(out, bytes);
    return 0;
}

static struct job new_job(const amxkem_scheme *scheme) {
    size_t ct_bytes = BATCH * scheme->ciphertext_bytes, ss_bytes = BATCH * scheme->shared_secret_bytes;
    struct job job = {.scheme = scheme,
                      .bytes = scheme->public_key_bytes + scheme->secret_key_bytes + ct_bytes + 2 * ss_bytes};
    job.pk = allocate(job.bytes);
    job.sk = job.pk + scheme->public_key_bytes;
    job.ct = job.sk + scheme->secret_key_bytes;
    job.sent = job.ct + ct_bytes;
    job.received = job.sent + ss_bytes;
    return job;
}

static int perform(const struct job *job) {
    switch (job->operation) {
    case KEYPAIR: return amxkem_keypair(job->scheme, job->pk, job->sk);
    case ENC: return amxkem_enc(job->scheme, job->ct, job->sent, job->pk);
    case DEC: return amxkem_dec(job->scheme, job->received, job->ct, job->sk);
    case ENC4: return amxkem_enc4(job->scheme, job->ct, job->sent, job->pk);
    default: return amxkem_dec4(job->scheme, job->received, job->ct, job->sk);
    }
}

struct check {
    struct job job; /* ends at the first operation that the scheme lacks */
    uint64_t digest;
    bool works;
};

static void exchange_keys(void *state) {
    struct check *check = state;
    struct job *job = &check->job;
    amxkem_use_path(job->path);
    restart_random();
    for (job->operation = KEYPAIR; job->operation <= DEC4; job->operation++) {
        int status = perform(job);
        if (status == AMXKEM_UNSUPPORTED && job->operation == ENC4) break;
        bool has_received = job->operation == DEC || job->operation == DEC4;
        if (status != AMXKEM_OK ||
            (has_received && memcmp(job->sent, job->received, BATCH * job->scheme->shared_secret_bytes)))
            return;
        for (size_t i = 0; i < job->bytes; i++) check->digest = mix(check->digest + job->pk[i] + 1);
    }
    check->works = true;
}

/* Decapsulation takes the same time whether or not the ciphertext belongs to the key, so all may share the arrays. */
static struct span sample_job(const void *context, uint64_t warm_up, uint64_t calls) {
    const struct job *job = context;
    amxkem_use_path(job->path);
    while (warm_up--) perform(job);
    struct moment start = now();
    while (calls--) perform(job);
    return since(start);
}

/* The library knows what a real chip may run, but takes an emulator to run everything. */
static bool is_available(size_t path, int generation) {
    for (const struct kernel *kernel = KERNELS; EMULATED && kernel->name; kernel++)
        if (!strcmp(kernel->soc, PATHS[path].name) && !is_valid_on(kernel->valid_on, generation)) return false;
    return amxkem_use_path(PATHS[path].path) == AMXKEM_OK;
}

static void run_scheme(const amxkem_scheme *scheme, int generation) {
    struct job job = new_job(scheme), jobs[COUNT(PATHS) * COLUMNS];
    struct entry entries[COUNT(PATHS)];
    struct subject subjects[COUNT(jobs)];
    size_t count = 0;
    uint64_t portable_digest = 0;
    for (size_t path = 0; path < COUNT(PATHS); path++) {
        struct entry *entry = &entries[path];
        *entry = (struct entry){.name = scheme->name, .target = PATHS[path].name};
        if (!is_available(path, generation)) {
            set_verdict(entry, NOT_VALID, "not run, since its kernels are not built in, or not known to be valid here");
            continue;
        }
        job.path = PATHS[path].path;
        struct check check = {.job = job};
        const char *fate = in_child(exchange_keys, &check, sizeof check);
        if (job.path == AMXKEM_PATH_PORTABLE) portable_digest = check.digest;
        if (fate) set_verdict(entry, CRASHED, "%s in %s", fate, COLUMN_NAMES[check.job.operation]);
        else if (!check.works) set_verdict(entry, WRONG, "%s failed", COLUMN_NAMES[check.job.operation]);
        else if (check.digest != portable_digest)
            set_verdict(entry, WRONG, "its bytes are not those of the portable path");
        for (job.operation = KEYPAIR; entry->verdict == RIGHT && job.operation < check.job.operation; job.operation++) {
            jobs[count] = job;
            subjects[count] = (struct subject){sample_job, &jobs[count], &entry->timings[job.operation]};
            count++;
        }
    }
    time_together(subjects, count, SECONDS_FOR_A_SCHEME);
    /* Few builds hold kernels for the M2 or the M4, so the others do not list them. */
    for (size_t path = 0; path < COUNT(PATHS); path++)
        if (PATHS[path].path <= AMXKEM_PATH_M3 || is_available(path, generation)) add_entry(&entries[path]);
    free(job.pk);
}

void run_kems(const struct options *options) {
    start_section("kems", COLUMN_NAMES);
    amxkem_use_random(repeatable_random, NULL);
    const amxkem_scheme *scheme;
    for (size_t i = 0; (scheme = amxkem_scheme_at(i)); i++)
        if (!strcmp(options->kem, "all") || !strcmp(options->kem, scheme->name))
            run_scheme(scheme, options->generation);
}
