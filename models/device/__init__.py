"""Defines the microbenchmarks that the harness runs on a chip, reads its results, and fits a model to them."""
