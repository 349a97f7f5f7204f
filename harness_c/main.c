/* Runs amx-harness, which checks the emulator and the kernels on a Mac, times them, and writes a results file. */
#include "parts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "amxkem.h"
#include "chip.h"

static const char USAGE[] =
    "Usage: amx-harness [OPTION]... [KERNEL]...\n"
    "Checks and times the kernels that are built in, or those named with their baselines.\n"
    "\n"
    "  --out FILE        where the results go (default: amx-results.json)\n"
    "  --kem SCHEME      the KEM to time, or all, or none (default: all, unless kernels are named)\n"
    "  --constant-time   also test each kernel for constant time\n"
    "  --seconds N       the most that this test may take for each kernel (default: 240)\n"
#ifdef AMXGEN_EMULATE
    "  --chip m1..m4     the chip to emulate (default: m3)\n"
    "\nThis build is emulated. It writes amx-results-emulated.json by default, and --seconds is 2.\n"
#endif
    ;

static void set_option(struct options *options, const char *name, const char *value) {
    char *end;
    if (!strcmp(name, "--out") && value) {
        options->out = value;
    } else if (!strcmp(name, "--kem") && value) {
        options->kem = value;
        if (strcmp(value, "all") && strcmp(value, "none") && !amxkem_scheme_named(value))
            give_up(BAD_INPUT, "--kem takes all, none or a name such as lightsaber, not '%s'", value);
    } else if (!strcmp(name, "--seconds") && value) {
        options->seconds = strtod(value, &end);
        if (*end || !(options->seconds > 0)) give_up(BAD_INPUT, "--seconds takes a positive number, not '%s'", value);
    } else if (!strcmp(name, "--chip") && value && EMULATED) {
        if (strlen(value) != 2 || !strchr("mM", value[0]) || !strchr("1234", value[1]))
            give_up(BAD_INPUT, "--chip takes m1, m2, m3 or m4, not '%s'", value);
        options->generation = value[1] - '0';
    } else {
        give_up(BAD_INPUT, "%s is not an option, or lacks its value; see --help", name);
    }
}

static char *kernel_name(char *name) {
    for (const struct kernel *kernel = KERNELS; kernel->name; kernel++)
        if (!strcmp(kernel->name, name)) return name;
    give_up(BAD_INPUT, "no kernel named '%s' is built in", name);
}

/* The kernels' names are gathered at the front of `arguments`. */
static struct options parse_options(char **arguments) {
    struct options options = {.out = EMULATED ? "amx-results-emulated.json" : "amx-results.json",
                              .names = arguments,
                              .generation = 3,
                              .seconds = EMULATED ? 2 : 240};
    for (char **next = arguments; *next; next++) {
        if (!strcmp(*next, "--help") || !strcmp(*next, "-h")) {
            fputs(USAGE, stdout);
            exit(0);
        } else if (!strcmp(*next, "--constant-time")) {
            options.constant_time = true;
        } else if (**next == '-') {
            set_option(&options, next[0], next[1]);
            next++;
        } else {
            options.names[options.name_count++] = kernel_name(*next);
        }
    }
    if (!options.kem) options.kem = options.name_count ? "none" : "all";
    return options;
}

int main(int count, char **arguments) {
    struct options options = parse_options(arguments + (count > 0));
    check_results_path(options.out);
    if (EMULATED) amxgen_emulate_generation(options.generation);

    struct machine machine = system_machine();
    options.generation = find_generation();
    if (!options.generation)
        give_up(CANNOT_RUN, "%s has no AMX that a program can use%s; nothing was run or written",
                *machine.chip ? machine.chip : "this machine", machine.is_virtual ? " inside a virtual machine" : "");
    bool asked_for_performance_cores = system_ask_for_performance_cores(), dit = chip_set_dit();
    struct conformance conformance = check_emulator(options.generation);
    start_clock();

    start_results(&machine, asked_for_performance_cores, dit, &conformance);
    run_kernels(&options);
    run_kems(&options);
    run_microbenchmarks(&options);
    return finish_results(options.out);
}
