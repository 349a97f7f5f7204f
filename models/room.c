/* Proves the lower bounds that follow from the limited room in Z. Z has two halves, its even and its odd rows, and is
 * not renamed, so the tiles in a half must take turns. In any order, each turn lasts as long as its own data need. */

#include <stdlib.h>

#include "bounds.h"

#define EVEN_ROWS UINT64_C(0x5555555555555555)

enum { EVEN, ODD, WHOLE, PARTS };

/* What an instruction does to the rows of Z. A row that it writes only in part keeps its value. */
typedef struct {
    uint64_t touched, replaced;
    int release; /* the fewest cycles from it to the next writer of one of those rows */
} Use;

/* Instructions that each touch every row of a part of Z, with none of its rows replaced between them. */
typedef struct {
    int64_t first, last;
    uint64_t fresh; /* the rows replaced since the turn before */
} Turn;

/* A half of Z, or the whole of it. */
typedef struct {
    uint64_t rows;
    Turn *turns;
    int64_t count;
    int held_for_ever; /* by one tile, of which no row is ever replaced */
    uint8_t *in_turn;  /* for each place, whether it lies strictly within a turn */
} Part;

/* Either span excludes the other turns of its part. A turn's rows can fill while the last one's are still being
 * read one by one, so a sum may take one kind of span or the other, but not both. */
typedef enum {
    FILLING,  /* from the first write of the turn's own rows to its last instruction */
    EMPTYING, /* from its first instruction to the last use of its own rows */
    SPANS,
} Span;

typedef struct {
    Walk *walk;
    Use *uses;
    Part parts[PARTS];
    uint8_t *is_source;
    int opening_ports[SPANS]; /* held by every instruction that can open such a span */
} Room;

static const Use *use_at(const Room *room, int64_t position) {
    const Trace *trace = room->walk->trace;
    return &room->uses[trace->which[place_of(trace, position)]];
}

static double larger(double a, double b) { return a > b ? a : b; }

static int fills(const Use *use, uint64_t rows) { return (use->touched & rows) == rows; }

static Use summarise(const Machine *machine, const Shape *shape) {
    Use use = {.release = machine->overwrite};
    int writes = 0;
    for (int r = 0; r < REGISTERS; r++) {
        writes |= shape->written[r] != 0;
        if (r < XY_REGISTERS) continue;
        use.touched |= (uint64_t)((shape->read[r] | shape->written[r]) != 0) << (r - XY_REGISTERS);
        use.replaced |= (uint64_t)(!shape->read[r] && !~shape->written[r]) << (r - XY_REGISTERS);
    }
    /* A writer that also reads its result waits for that instead. */
    for (int to = 0; writes && to < UNITS; to++)
        if (machine->latency[shape->unit][to] < use.release) use.release = machine->latency[shape->unit][to];
    return use;
}

/* Those that begin in the second call, so that what comes before and after them has a position too. */
static void find_turns(const Room *room, Part *part) {
    int64_t n = room->walk->trace->length, start = n - 1;
    while (start >= 0 && !fills(use_at(room, start), part->rows)) start--;
    if (start < 0) return;
    uint64_t fresh = 0;
    for (int64_t position = start + 1; position < 2 * n || (part->count && !fresh); position++) {
        const Use *use = use_at(room, position);
        fresh |= use->replaced & part->rows;
        if (!fills(use, part->rows)) continue;
        if (fresh && position >= 2 * n) break;
        if (fresh) part->turns[part->count++] = (Turn){position, position, fresh};
        else if (part->count) part->turns[part->count - 1].last = position;
        fresh = 0;
    }
    part->held_for_ever = !part->count;
    for (const Turn *turn = part->turns; turn < part->turns + part->count; turn++)
        for (int64_t position = turn->first + 1; position < turn->last; position++)
            part->in_turn[place_of(room->walk->trace, position)] = 1;
}

/* The rows whose values no other turn sees. */
static uint64_t own_rows(const Part *part, int64_t k) {
    return part->turns[k].fresh & part->turns[(k + 1) % part->count].fresh;
}

/* Marks the writers of the turn's own rows, and gives the position of the first. */
static int64_t mark_writers(Room *room, const Turn *turn, uint64_t rows) {
    for (int64_t position = turn->first;; position--) {
        uint64_t written = use_at(room, position)->replaced & rows;
        if (written) {
            room->opening_ports[FILLING] &= room->walk->machine->ports[shape_in(room->walk->trace, position)->unit];
            rows &= ~written;
        }
        room->is_source[place_of(room->walk->trace, position)] = written != 0;
        if (!rows) return position;
    }
}

static int64_t last_use(const Room *room, const Turn *turn, uint64_t rows) {
    int64_t last = turn->last;
    for (int64_t position = last + 1; rows; position++) {
        const Use *use = use_at(room, position);
        rows &= ~use->replaced;
        if (use->touched & rows) last = position;
    }
    return last;
}

/* The fewest cycles from the opening of this span to that of the next in the same part. */
static int64_t span_cycles(Room *room, const Part *part, int64_t k, Span span, int64_t begin, int64_t end,
                           int stopped) {
    Walk *walk = room->walk;
    const Turn *turn = &part->turns[k];
    uint64_t rows = own_rows(part, k);
    Wait waits[REACH];
    int64_t cycles = 0;
    int count = 0;
    begin_walk(walk, begin, stopped);
    for (int64_t position = begin; position <= end; position++) {
        const Use *use = use_at(room, position);
        int is_whole = fills(use, part->rows);
        int is_writer = position < turn->first && room->is_source[place_of(walk->trace, position)];
        int64_t head = step(walk, position, is_whole || is_writer);
        if (position > turn->last) rows &= ~use->replaced;
        if (head == UNREACHED || !(span == FILLING ? is_whole : (use->touched & rows) != 0)) continue;
        Wait wait = wait_for(walk, position, use->release);
        cycles = later(cycles, head + wait.latency);
        if (end / 64 - position / 64 < WORDS) waits[count++] = wait;
    }
    return later(cycles, head_after(walk, end, waits, count, room->opening_ports[span]));
}

/* Whether the other half is taken from `begin` to `end`, by another tile or by this one. */
static int has_no_choice(const Room *room, const Part *other, const Turn *turn, int64_t begin, int64_t end) {
    if (fills(use_at(room, turn->first), other->rows)) return 1;
    while (begin <= end && other->in_turn[place_of(room->walk->trace, begin)]) begin++;
    return begin > end;
}

static void sum_spans(Room *room, Span span, int stopped, double stopped_cycles, Bounds *bounds) {
    double all[PARTS] = {0}, forced[PARTS] = {0};
    for (int side = 0; side < PARTS; side++) {
        const Part *part = &room->parts[side];
        for (int64_t k = 0; k < part->count; k++) {
            const Turn *turn = &part->turns[k];
            uint64_t rows = own_rows(part, k);
            if (!rows) continue;
            int64_t begin = span == FILLING ? mark_writers(room, turn, rows) : turn->first;
            int64_t end = span == FILLING ? turn->last : last_use(room, turn, rows);
            double cycles = (double)span_cycles(room, part, k, span, begin, end, stopped);
            all[side] += cycles;
            if (side != WHOLE && has_no_choice(room, &room->parts[!side], turn, begin, end)) forced[side] += cycles;
        }
    }
    int free_halves = room->parts[EVEN].held_for_ever || room->parts[ODD].held_for_ever ? 1 : 2;
    double anywhere = larger((all[EVEN] + all[ODD]) / free_halves, all[WHOLE]);
    bounds->room[stopped] = larger(bounds->room[stopped], stopped_cycles + anywhere);
    double in_one_half = larger(forced[EVEN], forced[ODD]);
    bounds->shared_half[stopped] = larger(bounds->shared_half[stopped], stopped_cycles + in_one_half);
}

static void bound_turns(Room *room, Bounds *bounds) {
    const Trace *trace = room->walk->trace;
    const Machine *machine = room->walk->machine;
    room->opening_ports[FILLING] = room->opening_ports[EMPTYING] = PAIRS - 1;
    for (int64_t s = 0; s < trace->shape_count; s++) {
        const Use *use = &room->uses[s];
        int ports = machine->ports[trace->shapes[s]->unit];
        room->uses[s] = summarise(machine, trace->shapes[s]);
        if (fills(use, EVEN_ROWS) || fills(use, ~EVEN_ROWS)) room->opening_ports[EMPTYING] &= ports;
        if (ports & PAIRS && (use->replaced || fills(use, EVEN_ROWS) || fills(use, ~EVEN_ROWS)))
            room->opening_ports[FILLING] = room->opening_ports[EMPTYING] = 0;
    }
    for (Part *part = room->parts; part < room->parts + PARTS; part++) {
        find_turns(room, part);
        for (int64_t k = 0; k < part->count; k++) mark_writers(room, &part->turns[k], own_rows(part, k));
    }
    double stopped_cycles = 0;
    for (int64_t i = 0; i < trace->length; i++)
        if (stops_clock(machine, shape_in(trace, i))) stopped_cycles += held_cycles(machine, shape_in(trace, i));
    for (Span span = FILLING; span < SPANS; span++) {
        sum_spans(room, span, 0, 0, bounds);
        if (stopped_cycles) sum_spans(room, span, 1, stopped_cycles, bounds);
    }
}

int bound_room(Walk *walk, Bounds *bounds) {
    size_t n = (size_t)walk->trace->length;
    Room room = {.walk = walk, .uses = malloc((size_t)walk->trace->shape_count * sizeof(Use)), .is_source = malloc(n)};
    int has_memory = room.uses && room.is_source;
    for (int side = 0; side < PARTS; side++) {
        uint64_t rows = side == WHOLE ? UINT64_MAX : EVEN_ROWS << side;
        room.parts[side] = (Part){rows, malloc(n * sizeof(Turn)), 0, 0, calloc(n, 1)};
        has_memory &= room.parts[side].turns && room.parts[side].in_turn;
    }
    if (has_memory) bound_turns(&room, bounds);
    for (int side = 0; side < PARTS; side++) {
        free(room.parts[side].turns);
        free(room.parts[side].in_turn);
    }
    free(room.uses);
    free(room.is_source);
    return has_memory;
}
