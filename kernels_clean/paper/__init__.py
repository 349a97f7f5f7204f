"""Holds the published algorithms as clean source, to serve as baselines."""
