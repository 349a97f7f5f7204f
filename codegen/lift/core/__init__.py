"""What the core does in a user's function: its copies become AMX's work, and its arithmetic is kept as it is."""
