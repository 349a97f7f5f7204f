# Builds build/amx-harness with a C compiler and nothing else. `make -j8 run` builds it and runs it.
# Anywhere but on a Mac, or with EMULATED=1, the build runs on the emulator and measures nothing.
# Keep to what GNU Make 3.81 knows, since that is the one on a Mac.

GENERATED ?= ../generated
EMULATED ?= $(if $(filter Darwin,$(shell uname -s)),0,1)
CFLAGS ?= -O2
KEM := ../kem_c
EMULATOR := $(firstword $(wildcard ../src/amxgen/machine ../machine))

ifeq ($(EMULATED),1)
BUILD ?= build/emulated
TARGET_FLAGS := -DAMXGEN_EMULATE
OTHER_SYSTEM := apple.c
else
BUILD ?= build
# The architecture is named, in case the shell runs under Rosetta.
TARGET_FLAGS := -arch arm64
OTHER_SYSTEM := host.c
C_PREFIX := -DAMXGEN_PREFIX=c_
endif

# make cannot name a path with a space in it, so the folder of kernels is reached through a link.
QUOTED := '$(subst ','\'',$(GENERATED))'
LINK := $(BUILD)/generated
$(shell mkdir -p $(BUILD); rm -f $(LINK); folder=$(QUOTED); \
	test "$${folder%%/*}" != '~' || folder=$$HOME/$$(printf %s "$$folder" | cut -c3-); \
	test -d "$$folder" && ln -s "$$(CDPATH= cd -- "$$folder" && pwd)" $(LINK))

# Each as soc/name.
KERNELS := $(sort $(shell cd $(LINK) 2>/dev/null && ls */*.S | sed -n 's|^\([A-Za-z0-9_]*/[A-Za-z0-9_]*\)\.S$$|\1|p'))
KEM_KERNELS := $(shell cat $(KEM)/kernels.txt)
OPTIONAL_KERNELS := $(shell cat $(KEM)/optional_kernels.txt)
# An optional kernel is needed only if its header is there, since the library then calls it.
needed = $(KEM_KERNELS:%=$(1)/%) $(patsubst $(LINK)/%.h,%,$(wildcard $(OPTIONAL_KERNELS:%=$(LINK)/$(1)/%.h)))
if_complete = $(if $(filter-out $(KERNELS),$(call needed,$(1))),,$(2))
KEM_PATHS := $(foreach n,1 2 3 4,$(call if_complete,m$(n),-DAMXKEM_WITH_M$(n)))

OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out $(OTHER_SYSTEM),$(wildcard *.c))) $(BUILD)/emulator.o \
	$(patsubst $(KEM)/src/%.c,$(BUILD)/kem/%.o,$(wildcard $(KEM)/src/*.c)) \
	$(KERNELS:%=$(BUILD)/c/%.o) $(if $(C_PREFIX),$(KERNELS:%=$(BUILD)/assembly/%.o))
INCLUDES := -I$(KEM)/include -I$(KEM)/src -I$(EMULATOR) -Icatalogue -I$(BUILD) -I$(LINK)

define compile
@mkdir -p $(@D)
@echo "CC $<"
@$(CC) $(TARGET_FLAGS) $(CFLAGS) -Wall -Wextra -MMD -MP $(1) -c $< -o $@
endef

replace_if_changed = if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

.PHONY: all run clean always
.DELETE_ON_ERROR:

all: $(BUILD)/amx-harness

run: $(BUILD)/amx-harness
	$< $(ARGS)

clean:
	rm -rf build

$(BUILD)/amx-harness: $(OBJECTS)
	@echo "LINK $@"
	@$(CC) $(TARGET_FLAGS) $(CFLAGS) $(LDFLAGS) $(OBJECTS) -lm -o $@

$(BUILD)/%.o: %.c
	$(call compile,-std=c11 $(INCLUDES))

$(BUILD)/emulator.o: $(EMULATOR)/emulator.c
	$(call compile,-std=c11)

$(BUILD)/kem/%.o: $(KEM)/src/%.c
	$(call compile,-std=c11 -I$(KEM)/include -I$(LINK) $(KEM_PATHS))

$(BUILD)/c/%.o: $(LINK)/%.c $(LINK)/%.h
	$(call compile,-std=c11 $(C_PREFIX))

$(BUILD)/assembly/%.o: $(LINK)/%.S
	$(call compile,)

# Rebuild when the flags or the folder change. Otherwise old objects could be timed under another folder's digests.
$(OBJECTS): $(BUILD)/settings

$(BUILD)/settings: always
	@mkdir -p $(@D)
	@{ echo $(CC) $(CFLAGS); readlink $(LINK) || true; } > $@.new
	@$(replace_if_changed)

$(BUILD)/table.o $(BUILD)/kem/kernels.o: $(BUILD)/kernels.inc

# The list of kernels. It names the macros of each header, and copies the digest from each schedule record.
$(BUILD)/kernels.inc: always
	@test -n "$(KERNELS)" || { echo $(QUOTED) "holds no generated kernel" >&2; exit 2; }
	@mkdir -p $(@D)
	@for kernel in $(KERNELS); do \
	  awk -F '[ "\r]+' -v name="$${kernel#*/}" -v soc="$${kernel%/*}" \
	    '$$2 == "digest" && $$4 ~ /^[0-9a-f]+$$/ { digest = $$4 } \
	     END { macro = toupper("AMX_" name "_" soc); printf "#include <%s/%s.h>\n", soc, name; \
	           printf "KERNEL(%s, %s, %s_SCRATCH_BYTES, %s_VALID_ON, \"%s\")\n", name, soc, macro, macro, digest }' \
	    "$(LINK)/$$kernel.schedule.json" || exit 2; \
	done > $@.new
	@$(replace_if_changed)

# The kernels' own dependency files are left out, since they may name a folder that is gone.
-include $(wildcard $(BUILD)/*.d $(BUILD)/kem/*.d)
