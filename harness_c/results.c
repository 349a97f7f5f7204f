/* Prints the findings and writes the results file, which docs/harness.md describes. */
#include "results.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "chip.h"

static const char *const VERDICTS[] = {"right", "ran", "wrong", "crashed", "not_valid", "unchecked"};
static const char *const EQUIVALENCES[] = {NULL, "equivalent", "leak", "inconclusive"};
static const char *const SOURCES[] = {"proc_pidinfo", "thread_selfcounts", "wall time"};

static FILE *json;
static char *document;
static size_t document_bytes;
static const char *section, *const *section_columns;
static unsigned section_entries, failures, untimed;

void set_verdict(struct entry *entry, enum verdict verdict, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    entry->verdict = verdict;
    vsnprintf(entry->detail, sizeof entry->detail, format, arguments);
    va_end(arguments);
}

static const char *truth(bool value) { return value ? "true" : "false"; }

/* One member and its comma. Only printable ASCII is kept. */
static void put_text(const char *key, const char *text) {
    fprintf(json, "\"%s\": \"", key);
    for (; text && *text; text++) {
        if (*text == '"' || *text == '\\') fputc('\\', json);
        fputc(*text >= ' ' && *text <= '~' ? *text : '?', json);
    }
    fputs("\", ", json);
}

void start_results(const struct machine *machine, bool asked_for_performance_cores, bool dit,
                   const struct conformance *conformance) {
    bool tells_core_types = clock_counters() == COUNTERS_BY_CORE_TYPE;
    json = open_memstream(&document, &document_bytes);
    if (!json) give_up(CANNOT_RUN, "out of memory");
    fprintf(json, "{\n\"format\": \"amxgen-results\",\n\"version\": 1,\n\"emulated\": %s,\n\"machine\": {",
            truth(EMULATED));
    put_text("chip", machine->chip);
    put_text("model", machine->model);
    put_text("system", machine->system);
    put_text("family", machine->family);
    fprintf(json, "\"generation\": \"m%d\", \"asked_for_performance_cores\": %s, \"dit\": %s},\n\"clock\": {",
            conformance->generation, truth(asked_for_performance_cores), truth(dit));
    put_text("unit", clock_unit());
    put_text("source", SOURCES[clock_counters()]);
    fprintf(json, "\"tells_core_types\": %s},\n\"emulator\": {", truth(tells_core_types));
    put_text("detail", conformance->detail);
    fprintf(json, "\"instructions\": %u, \"mismatches\": %u}", conformance->instructions, conformance->mismatches);

    printf("%s, with the AMX of an M%d\n", *machine->chip ? machine->chip : "An unnamed chip", conformance->generation);
    if (EMULATED) {
        puts("EMULATED: nothing here is a measurement, and no .S file is run");
    } else {
        printf("Medians for one call in %s, ± half the interquartile range\n",
               clock_counters() == NO_COUNTERS ? "nanoseconds of WALL TIME, for want of cycle counters"
                                               : "measured cycles");
        if (!tells_core_types) puts("Note: samples from efficiency cores cannot be told from the others");
        if (!asked_for_performance_cores) puts("Note: the request for performance cores was refused");
        if (!dit) puts("Note: DIT could not be set");
    }
    printf("The emulator against %s: %u random instructions, %u mismatches%s%s\n", EMULATED ? "itself" : "the chip",
           conformance->instructions, conformance->mismatches, conformance->mismatches ? ", first at " : "",
           conformance->detail);
    failures += conformance->mismatches != 0;
}

void start_section(const char *name, const char *const columns[COLUMNS]) {
    fprintf(json, "%s,\n\"%s\": [", section ? "\n]" : "", name);
    section = name;
    section_columns = columns;
    section_entries = 0;
}

static void put_entry(const struct entry *entry) {
    fprintf(json, "%s\n{", section_entries ? "," : "");
    put_text("name", entry->name);
    put_text("target", entry->target);
    put_text("digest", entry->digest);
    put_text("verdict", VERDICTS[entry->verdict]);
    put_text("detail", entry->detail);
    fputs("\"timings\": {", json);
    for (int column = 0, written = 0; column < COLUMNS; column++) {
        const struct timing *t = &entry->timings[column];
        if (t->samples)
            fprintf(json,
                    "%s\"%s\": {\"median\": %.8g, \"low\": %.8g, \"high\": %.8g, \"samples\": %u, \"dropped\": %u}",
                    written++ ? ", " : "", section_columns[column], t->median, t->low, t->high, t->samples, t->dropped);
    }
    fputs("}", json);
    const struct constant_time *test = &entry->constant_time;
    if (test->verdict != NOT_TESTED)
        fprintf(json, ", \"constant_time\": {\"verdict\": \"%s\", \"pairs\": %zu, \"low\": %.8g, \"high\": %.8g}",
                EQUIVALENCES[test->verdict], test->pairs, test->low, test->high);
    fputs("}", json);
}

static void print_heading(void) {
    printf("\n%-*s", EMULATED ? 0 : 54, section);
    for (int column = 0; !EMULATED && column < COLUMNS && section_columns[column]; column++)
        printf("%18s", section_columns[column]);
    putchar('\n');
}

static void print_entry(const struct entry *entry) {
    bool has_figures = !EMULATED && entry->verdict <= RAN;
    printf("%-28s %-15s %-*s", entry->name, entry->target ? entry->target : "", has_figures ? 9 : 0,
           VERDICTS[entry->verdict]);
    if (entry->verdict > RAN) printf(": %s", entry->detail);
    for (int column = 0; has_figures && column < COLUMNS && section_columns[column]; column++) {
        const struct timing *t = &entry->timings[column];
        if (t->samples) printf(" %10.1f ±%4.1f%%", t->median, 50 * (t->high - t->low) / t->median);
        else printf("%18s", "-");
    }
    putchar('\n');
    if (entry->shows_detail) printf("  %s\n", entry->detail);
    const struct constant_time *test = &entry->constant_time;
    if (test->verdict != NOT_TESTED) {
        printf("  constant time%s: %s after %zu pairs", EMULATED ? " of the emulation, not of a chip" : "",
               EQUIVALENCES[test->verdict], test->pairs);
        if (!EMULATED && test->pairs)
            printf("; random less zero is %.3f to %.3f %s", test->low, test->high, clock_unit());
        putchar('\n');
    }
    fflush(stdout);
}

void add_entry(const struct entry *entry) {
    if (!section_entries) print_heading();
    print_entry(entry);
    put_entry(entry);
    section_entries++;
    failures += entry->verdict == WRONG || entry->verdict == CRASHED || entry->constant_time.verdict == LEAK;
    for (int column = 0; column < COLUMNS; column++)
        untimed += entry->timings[column].dropped && !entry->timings[column].samples;
}

/* Writes beside `path`, and then renames the file into place or removes it. */
static void write_beside(const char *path, const char *content, size_t bytes, bool keep) {
    char *temporary = allocate(strlen(path) + 32);
    snprintf(temporary, strlen(path) + 32, "%s.%ld.tmp", path, (long)getpid());
    FILE *file = fopen(temporary, "w");
    bool done = file && fwrite(content, 1, bytes, file) == bytes;
    done = file && fclose(file) == 0 && done && (!keep || rename(temporary, path) == 0);
    int cause = errno;
    remove(temporary);
    free(temporary);
    if (!done) give_up(BAD_INPUT, "%s: cannot write: %s", path, strerror(cause));
}

void check_results_path(const char *path) {
    struct stat status;
    if (!*path || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        give_up(BAD_INPUT, "%s: cannot write: not a regular file", path);
    write_beside(path, "", 0, false);
}

int finish_results(const char *path) {
    fputs("\n]\n}\n", json);
    if (fclose(json) != 0) give_up(CANNOT_RUN, "out of memory");
    write_beside(path, document, document_bytes, true);
    free(document);
    putchar('\n');
    if (untimed)
        printf("Note: %u timings are missing, since no sample ran on a performance core throughout with its counters "
               "readable. Close other programs, and turn off Low Power Mode\n", untimed);
    if (failures) printf("FAILED: %u of the checks above\n", failures);
    printf("Wrote %s\n", path);
    return failures ? CHECK_FAILED : 0;
}
