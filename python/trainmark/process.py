"""Runs the executable, shows its lines as they come, and stops it on Ctrl-C."""

import subprocess
import time
from pathlib import Path

from .launcher import EXECUTABLE, environment

POLL_SECONDS = 0.2


def run_executable(arguments: list[str], folder: Path, show: bool) -> tuple[int, str]:
    """Returns the exit code and the standard error. The output passes through files in `folder`.

    A notebook shows only what its own thread prints, and on Windows a read from a pipe cannot be
    interrupted. So this polls a file.
    """
    out, err = folder / "out", folder / "err"
    with out.open("wb") as out_file, err.open("wb") as err_file:
        process = subprocess.Popen(
            [str(EXECUTABLE), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=out_file,
            stderr=err_file,
            env={**environment(), "COLUMNS": "10000"},
        )
    try:
        with out.open(encoding="utf-8", errors="replace") as log:
            ended = False
            while not ended:
                time.sleep(POLL_SECONDS)
                ended = process.poll() is not None
                if show and (text := log.read()):
                    print(text, end="", flush=True)
    finally:
        # A notebook's interrupt reaches only this process. Finished tests are already stored.
        process.terminate()
        process.wait()
    return process.returncode, err.read_text(encoding="utf-8", errors="replace")
