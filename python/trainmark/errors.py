"""What a run raises. Each message is the executable's own, and names the cause."""

from .results import PublicResults


class TrainmarkError(RuntimeError):
    """A run did not give its score."""


class DeviceUnusableError(TrainmarkError):
    """The machine has a card that cannot be used. The CPU is never taken in its place."""


class FailedTestError(TrainmarkError):
    """A test failed. `results` has the times of those that passed."""

    def __init__(self, message: str, results: PublicResults) -> None:
        super().__init__(message)
        self.results = results
