"""Each module defines one command. It imports its workflow inside the command, so that --help stays quick."""
