"""Starts the `plume` program that the wheel carries."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these two, and the program would inherit that.
    for name in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(name, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "bin", "plume"), ["plume", *sys.argv[1:]])
