/* Finds registers for the webs under a given order, such that no two live values share a register. */

#include <string.h>

#include "anneal.h"

enum { WORDS = LONGEST / 64 + 1, MOST_EVICTIONS = 16 };

/* Bit n is the moment before the instruction at position n. */
typedef struct {
    uint64_t words[WORDS];
} Moments;

typedef struct {
    const Stretch *stretch;
    Moments alive[MOST_VALUES], taken[REGISTERS];
} Placement;

static Moments lifetime(const Stretch *s, const int32_t *position, int32_t value) {
    int32_t first = s->maker[value] < 0 ? 0 : position[s->maker[value]] + 1, last = first;
    for (int32_t use = s->first_user[value]; use < s->first_user[value + 1]; use++)
        if (position[s->user[use]] > last) last = position[s->user[use]];
    Moments moments = {{0}};
    for (int32_t word = first / 64; word <= last / 64; word++) moments.words[word] = ~(uint64_t)0;
    moments.words[first / 64] &= ~(uint64_t)0 << first % 64;
    moments.words[last / 64] &= ~(uint64_t)0 >> (63 - last % 64);
    return moments;
}

static int meet(const Moments *one, const Moments *other) {
    uint64_t common = 0;
    for (int word = 0; word < WORDS; word++) common |= one->words[word] & other->words[word];
    return common != 0;
}

static int32_t register_of(const Stretch *s, int32_t value, int32_t turn) {
    return (s->value_register[value] & RING) | (s->value_register[value] + turn) % RING;
}

static void toggle(Placement *p, int32_t first, int32_t stop, int32_t turn) {
    for (int32_t value = first; value < stop; value++) {
        Moments *taken = &p->taken[register_of(p->stretch, value, turn)];
        for (int word = 0; word < WORDS; word++) taken->words[word] ^= p->alive[value].words[word];
    }
}

/* Value by value, since a web may also meet itself round the ring. */
static int put(Placement *p, int32_t web, int32_t turn) {
    const Stretch *s = p->stretch;
    for (int32_t value = s->first_value[web]; value < s->first_value[web + 1]; value++) {
        if (meet(&p->alive[value], &p->taken[register_of(s, value, turn)])) {
            toggle(p, s->first_value[web], value, turn);
            return 0;
        }
        toggle(p, value, value + 1, turn);
    }
    return 1;
}

static int put_anywhere(Placement *p, int32_t web, uint8_t *turns, uint64_t *random) {
    for (int32_t tried = 0, turn = draw(random, RING); tried < RING; tried++, turn = (turn + 1) % RING)
        if (put(p, web, turn)) {
            turns[web] = (uint8_t)turn;
            return 1;
        }
    return 0;
}

static int in_the_way(const Placement *p, int32_t web, int32_t other, const uint8_t *turns) {
    const Stretch *s = p->stretch;
    for (int32_t theirs = s->first_value[other]; theirs < s->first_value[other + 1]; theirs++)
        for (int32_t ours = s->first_value[web]; ours < s->first_value[web + 1]; ours++)
            if (register_of(s, ours, turns[web]) == register_of(s, theirs, turns[other]) &&
                meet(&p->alive[ours], &p->alive[theirs]))
                return 1;
    return 0;
}

int place_webs(const Stretch *s, const int16_t *order, uint8_t *turns, uint64_t *random) {
    Placement placement, *p = &placement;
    p->stretch = s;
    memset(p->taken, 0, sizeof p->taken);
    int32_t position[LONGEST + 1], homeless[MOST_VALUES], count = 0;
    for (int32_t n = 0; n < s->length; n++) position[order[n]] = n;
    position[s->length] = s->length;
    for (int32_t value = 0; value < s->first_value[s->webs]; value++) p->alive[value] = lifetime(s, position, value);
    uint8_t placed[MOST_VALUES + 1];
    if (!put(p, 0, 0)) return 0;
    for (int32_t web = 1; web < s->webs; web++)
        if (!(placed[web] = (uint8_t)put(p, web, turns[web]))) homeless[count++] = web;
    /* A web that fits nowhere takes a place at random, and those that were there look for another. */
    for (int32_t left = MOST_EVICTIONS; count;) {
        int32_t web = homeless[--count];
        if ((placed[web] = (uint8_t)put_anywhere(p, web, turns, random))) continue;
        if (!left--) return 0;
        turns[web] = (uint8_t)draw(random, RING);
        for (int32_t other = 1; other < s->webs; other++)
            if (placed[other] && in_the_way(p, web, other, turns)) {
                toggle(p, s->first_value[other], s->first_value[other + 1], turns[other]);
                placed[other] = 0;
                homeless[count++] = other;
            }
        if (!(placed[web] = (uint8_t)put(p, web, turns[web]))) return 0;
    }
    return 1;
}

void find_touches(const Stretch *s, const uint8_t *turns, Touches *touches) {
    memset(touches, 0, sizeof *touches);
    for (int32_t web = 0; web < s->webs; web++)
        for (int32_t value = s->first_value[web]; value < s->first_value[web + 1]; value++) {
            uint16_t bit = (uint16_t)(1 << register_of(s, value, turns[web]));
            if (s->maker[value] >= 0) touches->writes[s->maker[value]] |= bit;
            for (int32_t use = s->first_user[value]; use < s->first_user[value + 1]; use++)
                touches->reads[s->user[use]] |= bit;
        }
}
