/* Tests whether a kernel takes the same time, to within a cycle, on zero inputs and on random ones.
 *
 * The experiment is that of Gazzoni Filho et al. on NTRU: paired samples in random order, trimmed, and judged by two
 * one-sided t-tests. Together these ask whether a confidence interval lies inside the margin.
 */
#include "parts.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_PAIRS = 1000000, FEWEST_PAIRS = 30, MOST_CALLS = 64, ONE_TRIMMED_IN = 200 };
enum { BATCH_NANOSECONDS = 20000000 };

/* The quantile of Student's t at a significance of 10⁻⁶, by Cornish and Fisher's expansion about the normal one. */
static double critical_t(double degrees) {
    double z = 4.753424, s = z * z;
    double terms[] = {(s + 1) / 4, ((5 * s + 16) * s + 3) / 96, (((3 * s + 19) * s + 17) * s - 15) / 384};
    return z * (1 + (terms[0] + (terms[1] + terms[2] / degrees) / degrees) / degrees);
}

static struct constant_time judge(double *differences, size_t pairs) {
    if (pairs < FEWEST_PAIRS) return (struct constant_time){.verdict = INCONCLUSIVE};
    size_t trimmed = pairs / ONE_TRIMMED_IN;
    double kept = (double)(pairs - 2 * trimmed), sum = 0, squares = 0;
    sort_numbers(differences, pairs);
    double least = differences[trimmed], most = differences[pairs - 1 - trimmed];
    for (size_t i = trimmed; i < pairs - trimmed; i++) sum += differences[i];

    /* A trimmed mean's error comes from the winsorised sample. The kept values alone would understate it. */
    double centre = (sum + (double)trimmed * (least + most)) / (double)pairs;
    for (size_t i = 0; i < pairs; i++) squares += pow(fmin(fmax(differences[i], least), most) - centre, 2);
    double reach = critical_t(kept - 1) * sqrt(squares / (kept * (kept - 1)));
    double low = sum / kept - reach, high = sum / kept + reach;

    /* In wall time a cycle lasts from 0.2 to 2 ns, and each verdict must hold at any clock rate. */
    bool in_cycles = clock_counters() != NO_COUNTERS;
    double shortest_cycle = in_cycles ? 1 : 0.2, longest_cycle = in_cycles ? 1 : 2;
    enum equivalence verdict = -shortest_cycle < low && high < shortest_cycle  ? EQUIVALENT
                               : low > longest_cycle || high < -longest_cycle ? LEAK
                                                                              : INCONCLUSIVE;
    return (struct constant_time){verdict, pairs, low, high};
}

/* The second input's time for one call, less the first's. They take their turns in random order. */
static bool time_pair(const struct callee *callee, const struct arrays *inputs[2], uint64_t warm_up, uint64_t calls,
                      double *difference) {
    struct span spans[2];
    uint64_t first = random_word() & 1;
    for (uint64_t turn = 0; turn < 2; turn++) {
        copy_inputs(callee->arrays, inputs[turn ^ first]);
        spans[turn ^ first] = sample_callee(callee, warm_up, calls);
    }
    *difference = (spans[1].time - spans[0].time) / (double)calls;
    return spans[0].is_valid && spans[1].is_valid;
}

struct constant_time test_constant_time(const struct callee *callee, double seconds) {
    /* Both kinds of input are copied to the same place, so that no address tells them apart. */
    const struct arrays *arrays = callee->arrays;
    struct arrays random = arrays_for_trial(arrays->specification, 0, RANDOM);
    struct arrays zero = arrays_for_trial(arrays->specification, 0, ZERO);

    /* A kernel that works in place would otherwise be timed on its own output. */
    bool in_place = false;
    for (size_t b = 0; b < arrays->count; b++) in_place |= role_of(arrays, b) == INOUT;
    uint64_t calls = in_place ? 1 : calls_per_sample((struct subject){sample_callee, callee, NULL});
    if (calls > MOST_CALLS) calls = MOST_CALLS;

    fprintf(stderr, "Testing %s for constant time, for up to %g s\n", arrays->specification->name, seconds);
    double *differences = allocate(MOST_PAIRS * sizeof *differences);
    size_t pairs = 0;
    const struct arrays *inputs[2] = {&zero, &random};
    for (uint64_t start = system_nanoseconds();
         pairs < MOST_PAIRS && (double)(system_nanoseconds() - start) < seconds * 1e9;) {
        size_t kept = pairs;
        struct moment batch = start_batch();
        while (pairs < MOST_PAIRS && system_nanoseconds() - batch.nanoseconds < BATCH_NANOSECONDS &&
               (double)(system_nanoseconds() - start) < seconds * 1e9)
            pairs += time_pair(callee, inputs, !in_place, calls, &differences[pairs]);
        if (!end_batch(batch)) pairs = kept;
    }
    struct constant_time result = judge(differences, pairs);
    free(differences);
    free(zero.base);
    free(random.base);
    return result;
}
