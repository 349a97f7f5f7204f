/* Finds the dependencies of a trace that repeats for ever, and the longest recurrence through them. */

#include <stdlib.h>

#include "simulator.h"

typedef unsigned __int128 Registers;
#define XY (((Registers)1 << XY_REGISTERS) - 1)
#define NEVER INT64_MIN

typedef struct {
    Registers touched, written, ordered; /* ordered: written in place, so only after earlier uses */
    int source_count, target_count;
    uint8_t sources[REGISTERS], targets[REGISTERS];
} Summary;

/* A line of memory that the trace stores to. Places in the previous call are negative. */
typedef struct {
    uint64_t key; /* the line's number plus one; 0 in an empty slot */
    int64_t store, load;
} Line;

typedef struct {
    const Trace *trace;
    const Machine *machine;
    Graph *graph;
    Summary *summaries;
    Line *lines;
    uint64_t line_mask;
    int64_t writer[REGISTERS];
    int64_t recent_loads[RECENT_LOADS], load_count; /* of the units that a reload delays */
    int failed;
} Analysis;

static int64_t wrapped(const Trace *trace, int64_t place) { return place < 0 ? place + trace->length : place; }

static const Shape *shape_at(const Trace *trace, int64_t place) {
    return trace->shapes[trace->which[wrapped(trace, place)]];
}

static void summarise(const Shape *shape, int renamed, Summary *summary) {
    summary->touched = summary->written = 0;
    summary->source_count = summary->target_count = 0;
    for (int r = 0; r < REGISTERS; r++) {
        if (!(shape->read[r] | shape->written[r])) continue;
        /* A renamed register that is written in part must be merged with its old value. */
        int merges = renamed && r < XY_REGISTERS && shape->written[r] && ~shape->written[r];
        if (shape->read[r] || merges) summary->sources[summary->source_count++] = (uint8_t)r;
        if (shape->written[r]) {
            summary->targets[summary->target_count++] = (uint8_t)r;
            summary->written |= (Registers)1 << r;
        }
        summary->touched |= (Registers)1 << r;
    }
    summary->ordered = summary->written & (renamed ? ~XY : ~(Registers)0);
}

static void add_edge(Analysis *a, int64_t distance, int latency, Cause cause, int carries_data) {
    Graph *graph = a->graph;
    if (graph->count == graph->capacity) {
        Edge *larger = realloc(graph->edges, 2 * (size_t)graph->capacity * sizeof(Edge));
        if (!larger) {
            a->failed = 1;
            return;
        }
        graph->edges = larger;
        graph->capacity *= 2;
    }
    graph->edges[graph->count++] = (Edge){(uint32_t)distance, (uint16_t)latency, (uint8_t)cause, (uint8_t)carries_data};
}

static void add_operands(Analysis *a, int64_t i, const Summary *summary) {
    const Shape *consumer = shape_at(a->trace, i);
    int64_t previous = NEVER;
    for (int s = 0; s < summary->source_count; s++) {
        int r = summary->sources[s];
        int64_t writer = a->writer[r];
        if (writer == previous || writer == NEVER) continue;
        previous = writer;
        const Shape *producer = shape_at(a->trace, writer);
        /* Passes chain: the consumer waits only for those that it has no match for. */
        int unmatched = producer->passes > consumer->passes ? producer->passes - consumer->passes : 0;
        int latency = a->machine->latency[producer->unit][consumer->unit];
        latency += unmatched * a->machine->cycles[producer->unit];
        add_edge(a, i - writer, latency, OPERAND, (producer->written[r] & consumer->read[r]) != 0);
    }
}

static void add_overwrites(Analysis *a, int64_t i, const Summary *summary) {
    const Trace *trace = a->trace;
    Registers pending = summary->ordered;
    for (int64_t distance = 1; pending && distance <= HORIZON && distance <= trace->length; distance++) {
        const Summary *earlier = &a->summaries[trace->which[wrapped(trace, i - distance)]];
        Registers clash = earlier->touched & pending;
        if (!clash) continue;
        /* Accumulating onto the last writer is already an operand edge, with its own latency. */
        int accumulates = 0;
        for (int64_t e = a->graph->first[i]; e < a->graph->count && a->graph->edges[e].cause == OPERAND; e++)
            accumulates |= a->graph->edges[e].distance == distance;
        if (!accumulates) add_edge(a, distance, clash & ~XY ? a->machine->overwrite : 0, OVERWRITE, 0);
        pending &= ~earlier->written;
    }
}

static Line *find_line(const Analysis *a, uint64_t number) {
    uint64_t slot = number * 0x9E3779B97F4A7C15u >> 32;
    while (a->lines[slot & a->line_mask].key && a->lines[slot & a->line_mask].key != number + 1) slot++;
    return &a->lines[slot & a->line_mask];
}

static uint64_t end_of(const Trace *trace, int64_t place) {
    return trace->addresses[wrapped(trace, place)] + (uint64_t)shape_at(trace, place)->passes * LINE_BYTES;
}

static void add_reload(Analysis *a, int64_t i) {
    int latency = a->machine->reload[shape_at(a->trace, i)->unit];
    for (int64_t back = 1; latency && back <= RECENT_LOADS && back <= a->load_count; back++) {
        int64_t earlier = a->recent_loads[(a->load_count - back) % RECENT_LOADS];
        if (a->trace->addresses[wrapped(a->trace, earlier)] != a->trace->addresses[i]) continue;
        add_edge(a, i - earlier, latency, RELOAD, 0);
        return;
    }
}

/* Memory is tracked by whole lines, as a cache would. */
static void add_memory(Analysis *a, int64_t i) {
    const Trace *trace = a->trace;
    const Machine *machine = a->machine;
    uint64_t start = trace->addresses[i], end = end_of(trace, i);
    for (uint64_t number = start / LINE_BYTES; number * LINE_BYTES < end; number++) {
        Line *line = find_line(a, number);
        if (!line->key) continue;
        uint64_t stored = trace->addresses[wrapped(trace, line->store)];
        if (shape_at(trace, i)->loads) {
            int overlaps = stored < end && start < end_of(trace, line->store);
            add_edge(a, i - line->store, machine->forward[shape_at(trace, i)->unit], FORWARD, overlaps);
            continue;
        }
        if (stored == start) add_edge(a, i - line->store, machine->repeated_store, REPEATED_STORE, 0);
        else add_edge(a, i - line->store, machine->overlapping_store, OVERLAPPING_STORE, 0);
        if (line->load > line->store) add_edge(a, i - line->load, 0, OVERWRITE, 0);
    }
}

static void record(Analysis *a, int64_t place) {
    const Trace *trace = a->trace;
    int64_t i = wrapped(trace, place);
    const Summary *summary = &a->summaries[trace->which[i]];
    for (int t = 0; t < summary->target_count; t++) a->writer[summary->targets[t]] = place;
    const Shape *shape = shape_at(trace, i);
    if (a->machine->reload[shape->unit]) a->recent_loads[a->load_count++ % RECENT_LOADS] = place;
    if (!shape->loads && !shape->stores) return;
    for (uint64_t number = trace->addresses[i] / LINE_BYTES; number * LINE_BYTES < end_of(trace, i); number++) {
        Line *line = find_line(a, number);
        if (shape->stores) *line = (Line){number + 1, place, NEVER};
        else line->load = place;
    }
}

int build_graph(const Trace *trace, const Machine *machine, Graph *graph) {
    int64_t n = trace->length, lines = 0;
    for (int64_t i = 0; i < n; i++)
        if (shape_at(trace, i)->stores) lines += shape_at(trace, i)->passes + 1;
    uint64_t slots = 16;
    while (slots < (uint64_t)(lines + lines / 2)) slots *= 2;

    *graph = (Graph){malloc(4 * (size_t)n * sizeof(Edge)), malloc((size_t)(n + 1) * sizeof(int64_t)), 0, 4 * n};
    Analysis a = {.trace = trace, .machine = machine, .graph = graph, .line_mask = slots - 1};
    a.summaries = malloc((size_t)trace->shape_count * sizeof(Summary));
    a.lines = calloc(slots, sizeof(Line));
    a.failed = !graph->edges || !graph->first || !a.summaries || !a.lines;
    if (!a.failed) {
        for (int64_t s = 0; s < trace->shape_count; s++) summarise(trace->shapes[s], machine->renamed, &a.summaries[s]);
        for (int r = 0; r < REGISTERS; r++) a.writer[r] = NEVER;
        for (int64_t place = -n; place < 0; place++) record(&a, place);
        for (int64_t i = 0; i < n; i++) {
            graph->first[i] = graph->count;
            add_operands(&a, i, &a.summaries[trace->which[i]]);
            add_overwrites(&a, i, &a.summaries[trace->which[i]]);
            if (shape_at(trace, i)->loads || shape_at(trace, i)->stores) add_memory(&a, i);
            add_reload(&a, i);
            record(&a, i);
        }
        graph->first[n] = graph->count;
    }
    free(a.summaries);
    free(a.lines);
    return !a.failed;
}

void free_graph(Graph *graph) {
    free(graph->edges);
    free(graph->first);
}

typedef struct {
    int64_t time, visitor;
    const Edge *latest;
} Node;

static double longest_cycle(const Trace *trace, const Graph *graph, Node *nodes) {
    int64_t n = trace->length;
    /* Run some calls on a machine without limits. The latest operands then lead into the slowest cycles. */
    for (int64_t call = 0; call < 4 || (call < 64 && call * n < 1 << 18); call++)
        for (int64_t i = 0; i < n; i++) {
            int64_t time = -1;
            for (const Edge *e = graph->edges + graph->first[i]; e < graph->edges + graph->first[i + 1]; e++) {
                int64_t arrival = nodes[wrapped(trace, i - e->distance)].time + e->latency;
                if (e->carries_data && arrival > time) {
                    time = arrival;
                    nodes[i].latest = e;
                }
            }
            nodes[i].time = time < 0 ? 0 : time;
        }
    /* Each figure is that of a real cycle, so it is a bound even if a slower one were missed. */
    double longest = 0;
    for (int64_t start = 0; start < n; start++) {
        int64_t i = start, latency = 0, distance = 0;
        for (; !nodes[i].visitor && nodes[i].latest; i = wrapped(trace, i - nodes[i].latest->distance))
            nodes[i].visitor = start + 1;
        if (nodes[i].visitor != start + 1) continue;
        int64_t j = i;
        do {
            latency += nodes[j].latest->latency;
            distance += nodes[j].latest->distance;
            j = wrapped(trace, j - nodes[j].latest->distance);
        } while (j != i);
        double per_call = (double)latency / (double)(distance / n);
        if (per_call > longest) longest = per_call;
    }
    return longest;
}

double recurrence(const Trace *trace, const Graph *graph) {
    Node *nodes = calloc((size_t)trace->length, sizeof(Node));
    double cycles = nodes ? longest_cycle(trace, graph, nodes) : -1;
    free(nodes);
    return cycles;
}

double amxgen_recurrence(const Trace *trace, const Machine *machine) {
    Graph graph;
    double cycles = build_graph(trace, machine, &graph) ? recurrence(trace, &graph) : -1;
    free_graph(&graph);
    return cycles;
}
