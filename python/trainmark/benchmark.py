"""ai-benchmark's class, on top of the executable."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from .errors import DeviceUnusableError, FailedTestError, TrainmarkError
from .process import run_executable
from .results import PublicResults, public_results

Precision = Literal["normal", "high"]

DEVICE_UNUSABLE = 3
INTERRUPTED = 130


class AIBenchmark:
    """Scores the first GPU, or the CPU if `use_CPU` is true or the machine has no card.

    A `verbose_level` of 0 prints nothing. Each run is stored, as the command's runs are.
    """

    def __init__(self, use_CPU: bool | None = None, verbose_level: int = 1) -> None:
        self.use_CPU = bool(use_CPU)
        self.verbose = verbose_level

    def run(self, precision: Precision = "normal") -> PublicResults:
        """Runs all 42 tests. A `precision` of "high" times each ten times as long."""
        return self._run(["--all"], precision)

    def run_inference(self, precision: Precision = "normal") -> PublicResults:
        return self._run(["--inference"], precision)

    def run_training(self, precision: Precision = "normal") -> PublicResults:
        return self._run([], precision)

    def run_micro(self, precision: Precision = "normal") -> PublicResults:
        """Runs 16 inference tests at a batch of one. Their score is the `inference_score`."""
        return self._run(["--suite", "micro"], precision)

    def _run(self, tests: list[str], precision: Precision) -> PublicResults:
        if precision not in ("normal", "high"):
            raise ValueError(f'precision is {precision!r}. Pass "normal" or "high".')
        arguments = ["run", *tests, "--format", "ai-benchmark"]
        arguments += ["--device", "cpu"] if self.use_CPU else ["--first-device"]
        arguments += ["--precise"] if precision == "high" else []

        with TemporaryDirectory(prefix="trainmark-") as folder:
            file = Path(folder) / "results.json"
            code, messages = run_executable(
                [*arguments, "--json", str(file)], Path(folder), show=self.verbose > 0
            )
            documents = json.loads(file.read_bytes()) if file.exists() else []

        if code == INTERRUPTED:
            raise KeyboardInterrupt
        if code == DEVICE_UNUSABLE:
            raise DeviceUnusableError(messages.strip())
        failures = [
            f"{test['case']} failed ({test['status']}): {test.get('message', '')}"
            for document in documents
            for test in document["tests"]
            if test["status"] != "ok"
        ]
        if failures:
            raise FailedTestError("\n".join(failures), public_results(documents[0]))
        if code != 0:
            raise TrainmarkError(f"trainmark exited with code {code}. {messages}".strip())
        if self.verbose > 0:
            print(messages, end="", file=sys.stderr)
        return public_results(documents[0])
