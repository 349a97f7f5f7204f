"""From a kernel's IR to machine code for one SoC: prepare, select, schedule, solve, emit."""
