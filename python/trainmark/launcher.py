"""The `trainmark` command, which hands over to the executable in this package."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

PACKAGE = Path(__file__).absolute().parent
EXECUTABLE = PACKAGE / "native" / ("trainmark.exe" if os.name == "nt" else "bin/trainmark")


def environment() -> dict[str, str]:
    """Tells the executable where NVIDIA's wheels are, and which Python can install them."""
    return {
        **os.environ,
        "TRAINMARK_WHEELS": str(PACKAGE.parent),
        "TRAINMARK_PYTHON": sys.executable,
    }


def main() -> NoReturn:
    command = [str(EXECUTABLE), *sys.argv[1:]]
    if sys.platform == "win32":
        # Windows cannot replace a process. The executable gets Ctrl-C too, and decides when to end.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.exit(subprocess.call(command, env=environment()))
    else:
        # Python ignores these, and the executable would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execve(EXECUTABLE, command, environment())
