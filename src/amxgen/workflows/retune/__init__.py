"""`amxgen retune`: hand-written AMX code in, the same computation rescheduled for one SoC out."""
