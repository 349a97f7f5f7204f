"""Formats what the workflows return as tables, listings, JSON and the HTML page."""
