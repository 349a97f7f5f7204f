/* Anneals chains of every shape up to the largest, and checks that each order is a legal permutation. */

#include "anneal.c"

static int32_t ports[MOST_NODES], cycles[MOST_NODES], first[MOST_NODES + 1], target[MOST_NODES], delay[MOST_NODES];
static uint8_t precedes[256 * 256];

static int legal(int32_t before, int32_t length, int32_t copies) {
    int32_t count = 2 * before + length * copies, best[256], place[256], edges = 0;
    memset(precedes, 0, sizeof precedes);
    for (int32_t n = 0; n < count; n++) {
        ports[n] = 1 + n % 7;
        cycles[n] = 1 + n % 4;
        first[n] = edges;
        if (n + 3 < count) target[edges] = n + 3, delay[edges++] = n % 23;
    }
    first[count] = edges;
    for (int32_t n = 0; n + 3 < length; n++) precedes[n * length + n + 3] = 1;
    Stretch stretch = {count, before, length, copies, 23, 2, 300, 600, ports, cycles, first, target, delay, precedes};
    amxgen_anneal(&stretch, best);
    memset(place, -1, sizeof place);
    for (int32_t n = 0; n < length; n++) place[best[n]] = n;
    for (int32_t n = 0; n < length; n++)
        if (place[n] < 0 || (n >= 3 && place[n] < place[n - 3])) return 0;
    return 1;
}

int main(void) { return !(legal(0, 1, 1) && legal(62, 200, 1) && legal(0, 7, 18) && legal(0, 256, 4)); }
