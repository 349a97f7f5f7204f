/* Searches the orders of a stretch by simulated annealing, and reallocates X and Y where an order needs it. */

#include <string.h>

#include "anneal.h"

enum {
    FARTHEST_MOVE = 64,
    JUDGED = 16, /* the score is the sum of the cycles in which this many last nodes issue, weighted by model */
    HEAT = 12,   /* times the first model's weight, so a move that loses most of a cycle may be taken at the start */
};

typedef struct {
    int16_t order[LONGEST];
    uint8_t turns[MOST_VALUES + 1];
    Timeline timelines[MODELS];
    int32_t score;
} State;

typedef struct {
    int32_t first, last; /* the positions that changed; none if last < first */
    int clashes;         /* whether it passed another user of its registers */
} Move;

/* Carries one instruction up or down, along with those on the way that must stay on that side of it.
 * Half of the moves also take those that share its registers, since new registers cannot always be found.
 */
static Move move(const Stretch *s, const Touches *touches, int16_t *order, uint64_t *random) {
    int32_t from = draw(random, s->length), step = draw(random, 2) ? 1 : -1, may_clash = draw(random, 2);
    int32_t reach = 1 + draw(random, 1 + draw(random, FARTHEST_MOVE));
    int16_t carried[FARTHEST_MOVE + 1] = {order[from]};
    int32_t carrying = 1, out = from, reads = touches->reads[order[from]], writes = touches->writes[order[from]];
    int clashes = 0;
    for (int32_t at = from + step; reach && at >= 0 && at < s->length; at += step, reach--) {
        int16_t other = order[at];
        int clash = touches->writes[other] & (reads | writes) || touches->reads[other] & writes;
        int bound = clash && !may_clash;
        for (int32_t n = 0; n < carrying && !bound; n++)
            bound = s->precedes[step > 0 ? carried[n] * s->length + other : other * s->length + carried[n]];
        if (bound) {
            carried[carrying++] = other;
            reads |= touches->reads[other];
            writes |= touches->writes[other];
        } else {
            clashes |= clash;
            order[out] = other;
            out += step;
        }
    }
    for (int32_t n = 0; n < carrying; n++) order[out + n * step] = carried[n];
    if (out == from) return (Move){0, -1, 0};
    int32_t end = out + (carrying - 1) * step;
    return (Move){step > 0 ? from : end, step > 0 ? end : from, clashes};
}

static int32_t score(const Timing *t, const Timeline *timeline) {
    int32_t total = 0;
    for (int32_t at = t->nodes > JUDGED ? t->nodes - JUDGED : 0; at < t->nodes; at++)
        total += timeline->issue[timeline->node[at]];
    return t->weight * total;
}

static void time_move(const Stretch *s, const State *current, State *next, Move moved) {
    int32_t first = s->before + moved.first, last = s->before + (s->copies - 1) * s->length + moved.last;
    next->score = 0;
    for (int model = 0; model < MODELS; model++) {
        Timeline *timeline = &next->timelines[model];
        for (int32_t copy = 0, start = s->before; copy < s->copies; copy++, start += s->length)
            for (int32_t at = moved.first; at <= moved.last; at++)
                timeline->node[start + at] = (int16_t)(start + next->order[at]);
        retime(&s->timings[model], &current->timelines[model], timeline, first, last);
        next->score += score(&s->timings[model], timeline);
    }
}

static State first_state(const Stretch *s) {
    Timeline blank = {{0}, {0}, {0}};
    for (int16_t n = 0; n < MOST_NODES; n++) blank.node[n] = n;
    State state = {.score = 0};
    for (int16_t n = 0; n < s->length; n++) state.order[n] = n;
    for (int model = 0; model < MODELS; model++) {
        state.timelines[model] = blank;
        retime(&s->timings[model], &blank, &state.timelines[model], 0, MOST_NODES);
        state.score += score(&s->timings[model], &state.timelines[model]);
    }
    return state;
}

void amxgen_anneal(const Stretch *s, int16_t *best_order, uint8_t *best_turns) {
    State current = first_state(s), best = current;
    Touches touches;
    find_touches(s, current.turns, &touches);
    uint64_t random = 1;
    for (int32_t left = s->moves; left; left--) {
        State next = current;
        Move moved = move(s, &touches, next.order, &random);
        if (moved.last < moved.first || (moved.clashes && !place_webs(s, next.order, next.turns, &random))) continue;
        time_move(s, &current, &next, moved);
        int64_t tolerated = (int64_t)draw(&random, HEAT * s->timings[0].weight) * left / s->moves;
        if (next.score > current.score + tolerated) continue;
        current = next;
        if (moved.clashes) find_touches(s, current.turns, &touches);
        if (current.score < best.score) best = current;
    }
    memcpy(best_order, best.order, sizeof(int16_t) * (size_t)s->length);
    memcpy(best_turns, best.turns, (size_t)s->webs);
}
