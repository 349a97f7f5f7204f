/* Works out every bound that needs a trace's dependencies, from one graph of them. */

#include "bounds.h"

#include <stdlib.h>

double amxgen_bounds(const Trace *trace, const Machine *machine, Bounds *bounds) {
    Graph graph;
    Walk walk = {.trace = trace, .machine = machine, .graph = &graph};
    *bounds = (Bounds){0};
    int has_memory = build_graph(trace, machine, &graph) && (bounds->recurrence = recurrence(trace, &graph)) >= 0;
    walk.heads = malloc((size_t)trace->length * sizeof(int64_t));
    has_memory = has_memory && walk.heads && bound_start_up(&walk, bounds) && bound_room(&walk, bounds);
    free_graph(&graph);
    free(walk.heads);
    return has_memory ? 0 : -1;
}
