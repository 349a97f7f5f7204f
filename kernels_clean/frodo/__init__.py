"""FrodoKEM's matrix products and its error sampler. docs/kernels-frodo.md explains the formulations."""
