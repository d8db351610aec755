"""The command line. Each command is a module that imports what is heavy only when it runs."""

import os
import sys


def main() -> None:
    # Nothing here multiplies large matrices, and starting their threads costs more than it could save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from holdover.cli.groups import invoke

    sys.exit(invoke(sys.argv[1:]))
