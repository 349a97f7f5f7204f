/* A stand-in for the chip under QEMU: each real AMX instruction traps, and the emulator executes it.
 *
 * The harness is compiled with `signal` renamed, so that it cannot take this handler away.
 */
#include "answers.h"

#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

#include "emulator.h"

static amxgen_amx amx;
static void (*harness_handler)(int);

static void trap(int number, siginfo_t *info, void *context) {
    mcontext_t *cpu = &((ucontext_t *)context)->uc_mcontext;
    uint32_t word = *(uint32_t *)cpu->pc;
    unsigned opcode = word >> 5 & 31, r = word & 31;
    (void)info;
    if ((word & 0xfffffc00) != 0x00201000 || asked("no-amx") ||
        amxgen_execute(&amx, opcode, opcode == 17 ? r : r == 31 ? 0 : cpu->regs[r]) != AMXGEN_OK) {
        if (harness_handler) harness_handler(number);
        abort();
    }
    spend(opcode == 17 ? 50 : 4);
    cpu->pc += 4;
}

void (*signal(int number, void (*handler)(int)))(int) {
    if (number == SIGILL) harness_handler = handler;
    else sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL);
    return SIG_DFL;
}

__attribute__((constructor)) static void catch_amx(void) {
    amx.generation = atoi(getenv("GENERATION"));
    sigaction(SIGILL, &(struct sigaction){.sa_sigaction = trap, .sa_flags = SA_SIGINFO}, NULL);
}
