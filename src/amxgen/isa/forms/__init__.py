"""The instruction forms. Each is declared once, with its fields, its meaning, the chip that brought it and its text."""
