"""Matrix products and transposition. docs/algebra-inside.md explains the methods, and the order to read in."""
