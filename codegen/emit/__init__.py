"""From a scheduled program to its record, and from the record to assembly, C and a header."""
