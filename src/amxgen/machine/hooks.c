/* Defines Unicorn's hooks, which execute AMX instructions on the emulator and watch the core. They are in C for speed.
 * hooks.py mirrors the structures here, and cpu.py turns the findings into messages. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unicorn/unicorn.h>

#include "emulator.h"

enum { RUNNING, AMX_FAULT, BAD_READ, BAD_WRITE, EXCEPTION, TOO_LONG, TRACE_TOO_LONG, CORE_STORE, RESERVED, NO_MEMORY };
enum { UNDEFINED_INSTRUCTION = 1, SYSTEM_CALL = 2, SET_CLR = 17, LINE_BYTES = 64 };
enum { NOWHERE, ELSEWHERE, SAME_LINE }; /* CoreStore in isa/trace.py */

typedef struct {
    uint64_t start, readable, writable; /* an address and two lengths */
} region;

typedef struct {
    uint64_t pc, operand;
    uint32_t core_store_pc; /* as an offset into memory */
    uint16_t opcode, core_store;
} entry;

/* The core's last store to a line, and the stretch between two AMX loads in which it fell. */
typedef struct {
    uint32_t stretch, pc;
} stamp;

typedef struct {
    uc_err (*read_register)(uc_engine *, int, void *);
    uc_err (*write_register)(uc_engine *, int, const void *);
    uc_err (*stop)(uc_engine *);
    amxgen_amx *amx;
    uint8_t *memory; /* all of the guest's, from the address `base` */
    uint64_t base, memory_size;
    const region *regions;
    uint64_t region_count;
    /* What is asked of one call. */
    uint64_t instruction_limit, trace_limit, forbid_core_stores, loose_loads;
    uint64_t reserved_count, reserved[2], reserved_values[2];
    /* What it did. */
    uint64_t instructions, pc, dit, amx_started, core_store_pc;
    entry *trace;
    uint64_t trace_length, trace_capacity;
    stamp *stamps; /* one for each line of memory, or null if the core's stores are not watched */
    uint64_t stretch, stretch_store_pc; /* the pc is an offset into memory plus one, or 0 */
    int64_t *steps; /* how much more often each word of memory ran than the one before, or null if not counted */
    /* Why it stopped early. `opcode` is above 31 if the instruction was the core's. */
    uint64_t finding, finding_pc, detail, size, opcode, operand;
} session;

static void report(uc_engine *uc, session *s, unsigned finding, uint64_t pc, uint64_t detail, uint64_t size) {
    if (s->finding == RUNNING) {
        s->finding = finding;
        s->finding_pc = pc;
        s->detail = detail;
        s->size = size;
    }
    s->stop(uc);
}

static bool allowed(const session *s, uint64_t address, uint64_t size, bool write) {
    for (const region *r = s->regions; r < s->regions + s->region_count; r++) {
        uint64_t length = write ? r->writable : r->readable, offset = address - r->start;
        if (offset < length && size <= length - offset) return true;
    }
    return false;
}

static int general_register(uint64_t n) {
    return n == 29 ? UC_ARM64_REG_X29 : n == 30 ? UC_ARM64_REG_X30 : UC_ARM64_REG_X0 + (int)n;
}

static uint64_t read_general(uc_engine *uc, const session *s, uint64_t n) {
    uint64_t value = 0;
    if (n != 31) s->read_register(uc, general_register(n), &value);
    return value;
}

static unsigned record(session *s, entry executed) {
    if (s->trace_length == s->trace_limit) return TRACE_TOO_LONG;
    if (s->trace_length == s->trace_capacity) {
        uint64_t capacity = 2 * s->trace_capacity + 1024;
        entry *grown = realloc(s->trace, capacity * sizeof *grown);
        if (!grown) return NO_MEMORY;
        s->trace = grown;
        s->trace_capacity = capacity;
    }
    s->trace[s->trace_length++] = executed;
    return RUNNING;
}

void amxgen_free_trace(session *s) {
    free(s->trace);
    s->trace = NULL;
    s->trace_length = s->trace_capacity = 0;
}

/* A store before the first AMX instruction, such as a prologue's, counts only against the line that it wrote. */
static entry with_core_store(session *s, entry load, uint64_t offset, uint64_t size) {
    if (s->stretch_store_pc) load.core_store = ELSEWHERE, load.core_store_pc = (uint32_t)s->stretch_store_pc - 1;
    for (uint64_t line = offset / LINE_BYTES; line * LINE_BYTES < offset + size; line++)
        if (s->stamps[line].stretch == s->stretch) load.core_store = SAME_LINE, load.core_store_pc = s->stamps[line].pc;
    s->stretch++;
    s->stretch_store_pc = 0;
    return load;
}

static void execute_amx(uc_engine *uc, session *s, uint64_t pc, unsigned opcode, unsigned n) {
    uint64_t operand = opcode == SET_CLR ? n : read_general(uc, s, n), address = operand << 8 >> 8;
    uint64_t size = amxgen_transfer_bytes(s->amx, opcode, operand);
    bool store = opcode == 2 || opcode == 3 || opcode == 5 || opcode == 7;
    if (opcode != SET_CLR) {
        s->amx_started = true;
        if (s->core_store_pc) {
            report(uc, s, CORE_STORE, s->core_store_pc, 0, 0);
            return;
        }
    }
    unsigned finding = RUNNING;
    uint64_t detail = address;
    /* The emulator takes only the alignment from the operand's address. */
    bool loose = s->loose_loads && size == 4 * LINE_BYTES && s->amx->generation >= 3;
    uint64_t aligned = loose ? operand - address : operand;
    if (size && !allowed(s, address, size, store)) finding = store ? BAD_WRITE : BAD_READ;
    else if ((detail = amxgen_execute_at(s->amx, opcode, aligned, size ? s->memory + (address - s->base) : NULL)))
        finding = AMX_FAULT;
    else if (s->trace_limit) {
        entry executed = {pc, operand, 0, (uint16_t)opcode, NOWHERE};
        finding = record(s, s->stamps && size && !store ? with_core_store(s, executed, address - s->base, size) : executed);
    }
    if (finding == RUNNING) return;
    s->opcode = opcode;
    s->operand = operand;
    report(uc, s, finding, pc, detail, size);
}

/* Unicorn lacks the data-independent-timing bit. It changes no result, so it is only remembered. */
static bool execute_dit(uc_engine *uc, session *s, uint32_t word) {
    unsigned n = word & 31;
    if ((word & ~0x100u) == 0xd503405f) s->dit = (uint64_t)(word >> 8 & 1) << 24;
    else if (word - n == 0xd51b42a0) s->dit = read_general(uc, s, n) & 1 << 24;
    else if (word - n != 0xd53b42a0) return false;
    else if (n != 31) s->write_register(uc, general_register(n), &s->dit);
    return true;
}

void amxgen_on_interrupt(uc_engine *uc, uint32_t number, session *s) {
    uint64_t pc;
    uint32_t word = 0;
    s->read_register(uc, UC_ARM64_REG_PC, &pc);
    if (number == SYSTEM_CALL) pc -= 4; /* the one exception that is reported after its instruction */
    if (pc - s->base <= s->memory_size - 4) memcpy(&word, s->memory + (pc - s->base), 4);
    if (s->finding != RUNNING) s->stop(uc);
    else if (number == UNDEFINED_INSTRUCTION && word >> 10 == 0x00201000 >> 10)
        execute_amx(uc, s, pc, word >> 5 & 31, word & 31);
    else if (number != UNDEFINED_INSTRUCTION || !execute_dit(uc, s, word)) report(uc, s, EXCEPTION, pc, number, word);
    pc += 4;
    /* Writing the PC would cancel a request to stop. */
    if (s->finding == RUNNING) s->write_register(uc, UC_ARM64_REG_PC, &pc);
}

void amxgen_on_block(uc_engine *uc, uint64_t address, uint32_t size, session *s) {
    s->instructions += size / 4;
    if (s->steps && address >= s->base) s->steps[(address - s->base) / 4]++, s->steps[(address - s->base + size) / 4]--;
    if (s->instructions > s->instruction_limit) report(uc, s, TOO_LONG, address, 0, 0);
}

/* Called before each instruction, so a changed register is the work of the one before. */
void amxgen_on_instruction(uc_engine *uc, uint64_t address, uint32_t size, session *s) {
    (void)size;
    for (uint64_t i = 0; i < s->reserved_count; i++)
        if (read_general(uc, s, s->reserved[i]) != s->reserved_values[i])
            report(uc, s, RESERVED, s->pc, s->reserved[i], 0);
    s->pc = address;
}

void amxgen_on_access(uc_engine *uc, uc_mem_type type, uint64_t address, int size, int64_t value, session *s) {
    bool write = type == UC_MEM_WRITE;
    (void)value;
    if (!allowed(s, address, (uint64_t)size, write))
        report(uc, s, write ? BAD_WRITE : BAD_READ, s->pc, address, (uint64_t)size);
    if (write && s->forbid_core_stores && s->amx_started && !s->core_store_pc) s->core_store_pc = s->pc;
}

void amxgen_on_store(uc_engine *uc, uc_mem_type type, uint64_t address, int size, int64_t value, session *s) {
    uint64_t pc, offset = (address << 8 >> 8) - s->base; /* the top byte is a tag */
    (void)type, (void)value;
    if (offset > s->memory_size - (uint64_t)size) return;
    s->read_register(uc, UC_ARM64_REG_PC, &pc);
    stamp made = {(uint32_t)s->stretch, (uint32_t)(pc - s->base)};
    s->stamps[offset / LINE_BYTES] = s->stamps[(offset + (uint64_t)size - 1) / LINE_BYTES] = made;
    if (s->amx_started) s->stretch_store_pc = made.pc + 1;
}

bool amxgen_on_bad_access(uc_engine *uc, uc_mem_type type, uint64_t address, int size, int64_t value, session *s) {
    uint64_t pc;
    (void)value;
    s->read_register(uc, UC_ARM64_REG_PC, &pc);
    bool write = type == UC_MEM_WRITE_UNMAPPED || type == UC_MEM_WRITE_PROT;
    report(uc, s, write ? BAD_WRITE : BAD_READ, pc, address, (uint64_t)size);
    return false;
}
