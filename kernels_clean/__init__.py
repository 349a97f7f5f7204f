"""Holds the kernels that ship with amxgen. `paper` has the published algorithms, which serve as baselines."""
