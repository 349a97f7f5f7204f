"""Improving a valid schedule with SLOTHY and CP-SAT, in a child process."""
