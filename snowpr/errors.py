"""The failures that a user can meet. Each names its cause, a remedy and an exit code."""

JSON_SHAPE_ERRORS = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)
"""The exceptions that come from reading JSON which lacks the expected shape."""


class SnowPRError(Exception):
    """The base of all errors that are shown to a user as a message, with no traceback."""

    exit_code = 2

    def __init__(self, message: str, remedy: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".strip()

    def __reduce__(self) -> tuple[object, ...]:
        """Lets a cluster's worker pickle it. A subclass's arguments differ from its attributes."""
        return Exception.__new__, (type(self),), vars(self)


class GateError(SnowPRError):
    """A rule that protects the benchmark refused the action, such as approving a failed task."""

    exit_code = 1


class Conflict(GateError):
    """A task has changed since its reviewer saw it."""


class InputError(SnowPRError):
    """The usage, the config or an input is wrong."""


class NotInRelease(InputError):
    """A release lacks the task that was asked for."""


class MachineError(SnowPRError):
    """This machine failed. No task and no submission is to blame."""

    exit_code = 3


class BrokenEnvironment(MachineError):
    """One task's tests cannot be set up or started. Other tasks may be fine."""

    def __init__(self, message: str, remedy: str = "", log: str = "") -> None:
        super().__init__(message, remedy)
        self.log = log


class NoAnswer(MachineError):
    """A model gave no usable reply to one request, even on retries. Others may still work."""


class DiskFull(MachineError):
    def __init__(self, place: object) -> None:
        super().__init__(
            f"The disk is full, at {place}.",
            "Free some space and run the same command again: finished work is kept.",
        )


class Stopped(BaseException):
    """Unwinds a worker thread after Ctrl-C, which only the main thread receives."""
