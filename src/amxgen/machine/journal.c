/* Defines Unicorn's hooks that write down each instruction of a call, and each access that it makes to memory.
 * journal.py mirrors the structures here. */
#include <stdint.h>
#include <string.h>
#include <unicorn/unicorn.h>

typedef struct {
    uint64_t address, value; /* for an AMX instruction, `value` is its operand */
    uint32_t instruction;
    uint16_t size, store;
} event;

/* The counts go on past the capacities, so that an overflow shows. */
typedef struct {
    uc_err (*read_register)(uc_engine *, int, void *);
    const uint8_t *memory;
    uint32_t *offsets; /* of each instruction in memory */
    event *events;
    uint64_t base, capacity, instruction_count, event_count;
} journal;

static void note(journal *j, event e) {
    e.instruction = (uint32_t)j->instruction_count - 1;
    if (j->event_count < j->capacity) j->events[j->event_count] = e;
    j->event_count++;
}

void amxgen_on_step(uc_engine *uc, uint64_t address, uint32_t size, journal *j) {
    uint32_t word;
    (void)size;
    if (j->instruction_count < j->capacity) j->offsets[j->instruction_count] = (uint32_t)(address - j->base);
    j->instruction_count++;
    if (address < j->base) return;
    memcpy(&word, j->memory + (address - j->base), 4);
    if (word >> 10 != 0x00201000 >> 10) return;
    int n = word & 31, name = n == 29 ? UC_ARM64_REG_X29 : n == 30 ? UC_ARM64_REG_X30 : UC_ARM64_REG_X0 + n;
    uint64_t operand = 0;
    if ((word >> 5 & 31) == 17) operand = (uint64_t)n;
    else if (n != 31) j->read_register(uc, name, &operand);
    note(j, (event){.value = operand});
}

void amxgen_on_touch(uc_engine *uc, uc_mem_type type, uint64_t address, int size, int64_t value, journal *j) {
    (void)uc;
    address = address << 8 >> 8; /* the top byte is a tag */
    note(j, (event){.address = address, .value = (uint64_t)value, .size = (uint16_t)size, .store = type == UC_MEM_WRITE});
}
