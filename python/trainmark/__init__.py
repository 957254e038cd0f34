"""How fast this machine trains neural networks, with the calls of ai-benchmark."""

from .benchmark import AIBenchmark
from .errors import DeviceUnusableError, FailedTestError, TrainmarkError
from .results import PublicResults, Result

__all__ = [
    "AIBenchmark",
    "DeviceUnusableError",
    "FailedTestError",
    "PublicResults",
    "Result",
    "TrainmarkError",
]
