"""The published algorithms as clean source, kept as baselines."""
