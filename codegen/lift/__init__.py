"""Reads hand-written AMX code into a form that the scheduler can take, for `amxgen retune`.

`function.py` and `original.py` read a C function or a text trace, and `parts.py` cuts it into kernels. `candidates.py`
then schedules each kernel in two ways: in its own registers (`pinned.py`), and in new ones. Integer code gets new
registers by being lifted to IR (`lifter.py`), and floating-point code through `weaving`.
"""
