"""Starts the `amxgen` program. It handles Ctrl-C before its slow imports, so that no traceback is shown."""

import os
import signal


def main() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job has it ignored
        signal.signal(signal.SIGINT, lambda *_: os._exit(128 + signal.SIGINT))
    from amxgen.cli import app

    app.main()


if __name__ == "__main__":
    main()
