"""Each module here does one job that spans several stages. The commands and the Python API call them."""
