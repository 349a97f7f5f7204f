"""Writes a schedule record out as assembly, C and a header, and writes the wrapper of a retuned function."""
