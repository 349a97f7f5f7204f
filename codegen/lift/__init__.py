"""From hand-written AMX code to what the scheduler takes: IR that means the same, and the code itself in loops."""
