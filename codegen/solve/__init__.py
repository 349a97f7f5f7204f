"""Improves a valid schedule with CP-SAT, SLOTHY and simulated annealing. Start reading at `refine.py`."""
