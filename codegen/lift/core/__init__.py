"""Handles what the CPU core does in a user's function. Its copies move to AMX, and its arithmetic is kept."""
