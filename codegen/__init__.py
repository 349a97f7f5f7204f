"""Turns a kernel's IR into scheduled machine code for one SoC.

`prepare` reshapes the IR, `select` chooses instructions, and `schedule` orders them and allocates registers. `solve`
improves that schedule, and `emit` writes the files. `compile.py` runs the first three stages for one plan, and
`plans.py` searches for the best plan. `lift` reads hand-written code, for `amxgen retune`.
"""
