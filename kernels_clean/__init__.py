"""The catalogue of clean kernels. `paper` holds the published algorithms, kept as baselines."""
