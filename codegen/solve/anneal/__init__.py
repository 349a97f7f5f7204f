"""Reorders and renames a stretch of code against the out-of-order machine itself, which neither solver can express."""
