"""Checks what a generated kernel's files promise to whoever builds and calls them, for the self-test and the audit."""
