"""Turns the executable's JSON into ai-benchmark's result objects."""

from __future__ import annotations

import statistics
from collections import Counter
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Result:
    """One test's step times, in milliseconds. The score rests on the median."""

    mean: float
    std: float
    median: float


@dataclass(frozen=True)
class PublicResults:
    """A score is None unless all its tests ran. `document` is the run's whole JSON."""

    test_results: dict[str, Result]
    ai_score: int | None
    inference_score: int | None
    training_score: int | None
    document: dict[str, Any] = field(repr=False)


def public_results(document: dict[str, Any]) -> PublicResults:
    # ai-benchmark numbers each network's tests in the order in which they ran. A training test is
    # "5.2" in a whole run, but "5.1" in a run of the training tests.
    seen: Counter[str] = Counter()
    test_results = {}
    for test in document["tests"]:
        network = test["case"].partition("-")[0]
        seen[network] += 1
        if test["status"] == "ok":
            times = test["samples_ms"]
            result = Result(statistics.fmean(times), statistics.pstdev(times), test["ms"])
            test_results[f"{network}.{seen[network]}"] = result
    scores = document["scores"]
    return PublicResults(
        test_results=test_results,
        ai_score=scores["ai"],
        inference_score=scores.get("micro", scores["inference"]),
        training_score=scores["training"],
        document=document,
    )
