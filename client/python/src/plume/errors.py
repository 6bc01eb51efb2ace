import inspect
import re
import warnings
from typing import Any, NoReturn

_EXCEPTIONS: dict[str, type[Exception]] = {
    "ALREADY_EXISTS": FileExistsError,
    "DATA_LOSS": OSError,
    "FAILED_PRECONDITION": ValueError,
    "INVALID_ARGUMENT": ValueError,
    "NOT_FOUND": FileNotFoundError,
    "OUT_OF_RANGE": ValueError,
    "PERMISSION_DENIED": PermissionError,
    "RESOURCE_EXHAUSTED": OSError,
    "UNAVAILABLE": ConnectionError,
    "UNIMPLEMENTED": ValueError,
}


class SequenceWarning(UserWarning):
    """A sequence was computed, but changed or windowed on the way."""


class SequenceError(ValueError):
    """Some sequences failed.

    `errors` says why, by index or by name. `results` has None in their places, and is empty after a
    stream, which has given the others already.
    """

    def __init__(self, errors: dict[Any, str], results: list[Any] | dict[Any, Any]) -> None:
        super().__init__(errors, results)
        self.errors = errors
        self.results = results

    def __str__(self) -> str:
        key, message = next(iter(self.errors.items()))
        of_all = f" of {len(self.results)}" if self.results else ""
        return f"{len(self.errors)}{of_all} failed; sequence {key}: {message}"


def warn(message: str) -> None:
    """At the user's own line."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SequenceWarning, stacklevel=level)


def with_keywords(message: str) -> str:
    """The engine names a setting by its flag: --max-residues is max_residues here."""
    return re.sub(r"(?<![^ (])--([a-z][-a-z\d]*)", lambda flag: flag[1].replace("-", "_"), message)


def raise_for(code: str, message: str) -> NoReturn:
    raise _EXCEPTIONS.get(code, RuntimeError)(with_keywords(message))
