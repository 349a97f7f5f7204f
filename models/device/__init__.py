"""What the harness measures on a chip: its microbenchmarks, its results files, and the fit of a model to them."""
