"""One module per command. Each imports its workflow inside the command, so that --help stays quick."""
