"""The device harness from Python: what is built into it, building and running it, its results, and the refit."""
