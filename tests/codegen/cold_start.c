/* Runs the simulator on one call from an empty machine, and hands out the graph that it ran on. */

#include "../../models/simulator.c"

/* `edges` takes rows of target, source and delay. Returns how many, or -1. */
double cold_start(const Trace *trace, const Machine *machine, Event *events, int32_t (*edges)[3]) {
    static Simulation s;
    s.trace = trace;
    s.machine = machine;
    s.events = events;
    if (!build_graph(trace, machine, &s.graph)) return -1;
    start(&s);
    s.recorded_from = 0;
    s.unrecorded = trace->length;
    for (int used = 0; s.unrecorded;) run_to(&s, s.entered + 1, &used);
    int count = 0;
    for (int32_t i = 0; i < trace->length; i++)
        for (const Edge *e = s.graph.edges + s.graph.first[i]; e < s.graph.edges + s.graph.first[i + 1]; e++) {
            if (e->distance > (uint32_t)i) continue; /* it comes from the call before */
            edges[count][0] = i;
            edges[count][1] = i - (int32_t)e->distance;
            edges[count++][2] = e->latency;
        }
    free_graph(&s.graph);
    return count;
}
