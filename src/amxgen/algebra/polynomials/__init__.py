"""Multiplies polynomials as Toeplitz products. docs/algebra-inside.md explains the method and the order to read in."""
