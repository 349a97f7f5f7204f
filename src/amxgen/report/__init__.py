"""Tables, listings and the HTML page, from what the workflows return."""
