"""Implements the command line. Each command parses its arguments, calls a workflow and prints a report."""
