"""Modulo-schedules a loop exactly, by posing it to CP-SAT as a problem on the out-of-order machine.

`body.py` poses the problem, `timing.py` and `rings.py` solve it, and `code.py` writes the loop. `search.py` drives
them.
"""
