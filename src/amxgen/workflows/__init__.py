"""One module for each job that spans stages. The commands and the Python API call these."""
