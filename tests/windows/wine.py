"""Runs the Windows build as a user would. tools/test-wine prepares Wine and names the files."""

import json
import os
import pty
import select
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

PROGRAM = Path(os.environ["TRAINMARK_EXE"])
STANDINS = Path(os.environ["TRAINMARK_STANDINS"])
# No code page but UTF-8 holds all of it, and its last letter takes two UTF-16 units.
NAME = "Zoë Жук 日本 𠮷"
CUDNN_PARTS = "graph ops cnn adv heuristic engines_precompiled engines_runtime_compiled"
PATIENCE_SECONDS = 120


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def wine(*command: str) -> str:
    """Runs one of Wine's own programs."""
    return subprocess.check_output(["wine", *command], stdin=subprocess.DEVNULL, errors="replace")


def read_until(descriptor: int, text: str) -> str:
    """Returns early if the stream ends, or if `text` does not come in time."""
    seen = b""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while text.encode() not in seen:
        if not select.select([descriptor], [], [], max(deadline - time.monotonic(), 0))[0]:
            break
        try:
            block = os.read(descriptor, 4096)
        except OSError:  # The terminal was closed.
            break
        if not block:
            break
        seen += block
    return seen.decode(errors="replace")


class WineTest(unittest.TestCase):
    """Each test has a working folder with a non-ASCII name, which holds the user's data too."""

    program = PROGRAM
    patience_seconds = PATIENCE_SECONDS

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix=NAME)))
        self.variables = {k: v for k, v in os.environ.items() if not k.startswith(("CUD", "CONDA"))}
        self.variables["TRAINMARK_HOME"] = windows_path(self.folder / "home")
        self.variables["COLUMNS"] = "10000"

    def trainmark(self, *arguments: str, status: int = 0, stdin: bytes = b"") -> tuple[str, str]:
        """Checks the exit status, and gives standard output and error, which must be UTF-8."""
        ended = subprocess.run(
            ["wine", self.program, *arguments],
            cwd=self.folder,
            env=self.variables,
            input=stdin,
            capture_output=True,
            timeout=self.patience_seconds,
            check=False,
        )
        out, err = ended.stdout.decode(), ended.stderr.decode()
        self.assertEqual(ended.returncode, status, out + err)
        return out, err

    def json(self, *arguments: str, status: int = 0, stdin: bytes = b""):
        return json.loads(self.trainmark(*arguments, "--json", "-", status=status, stdin=stdin)[0])

    def start_in_console(self, *arguments: str) -> tuple[subprocess.Popen[bytes], int]:
        """Gives the process, and the terminal on which Wine draws its console."""
        terminal, console = pty.openpty()
        self.addCleanup(os.close, terminal)
        process = subprocess.Popen(
            ["setsid", "--ctty", "wine", PROGRAM, *arguments],
            cwd=self.folder,
            env=self.variables,
            stdin=console,
            stdout=console,
            stderr=console,
        )
        os.close(console)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process, terminal

    def add_to_path(self, folder: Path) -> None:
        self.variables["WINEPATH"] += ";" + windows_path(folder)

    def install_driver(self) -> None:
        if not (STANDINS / "nvcuda.dll").exists():
            self.skipTest("this build has no GPU backend")
        self.copy_standins(self.folder / "driver", "trainmark_standin", "nvcuda", "nvml")
        self.copy_standins(
            self.folder / "driver", "libstdc++-6", "libgcc_s_seh-1", "libwinpthread-1"
        )
        self.add_to_path(self.folder / "driver")
        self.variables["TRAINMARK_STANDIN_CARDS"] = "9.0"

    def install_libraries(self, cuda: Path, cudnn: Path) -> None:
        self.copy_standins(cuda, "cublas64_13")
        self.copy_standins(cudnn, "cudnn64_9")
        for part in CUDNN_PARTS.split():
            shutil.copy(STANDINS / "cudnn_part.dll", cudnn / f"cudnn_{part}64_9.dll")

    def install_gpu(self) -> Path:
        """Installs a healthy card. Returns the folder of its libraries, which is on PATH."""
        self.install_driver()
        libraries = self.folder / "libraries"
        self.install_libraries(libraries, libraries)
        self.add_to_path(libraries)
        return libraries

    @staticmethod
    def copy_standins(folder: Path, *names: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            shutil.copy(STANDINS / f"{name}.dll", folder)
