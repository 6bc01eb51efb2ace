"""The one way from a user's inputs to results, in this process or through a server."""

import functools
import inspect
import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, overload

from plume.errors import SequenceError, warn
from plume.inputs import Entry, Inputs, read_inputs
from plume.values import Array

P = ParamSpec("P")
T = TypeVar("T")
Key = TypeVar("Key")

Tensors = dict[str, Array]
# A plume.v1.Result with its tensors, or why the input failed.
Answer = tuple[Any, Tensors] | str


@dataclass
class Job(Generic[T]):
    method: str  # Of plume.v1.PlumeService.
    request: dict[str, Any]  # Without the inputs.
    pick: Callable[[Any, Tensors], T]
    field: str = "sequences"  # That of the inputs. It holds only one unless it is a plural.

    @property
    def takes_many(self) -> bool:
        return self.field.endswith("s")

    def request_for(self, batch: list[Any]) -> dict[str, Any]:
        return {**self.request, self.field: batch if self.takes_many else batch[0]}


class Runner(ABC):
    @abstractmethod
    def _answer(
        self,
        job: Job[Any],
        contents: Iterator[Any],
        progress: Callable[[], tuple[str, float, float]],
    ) -> Generator[Answer, None, None]:
        """One for each content, in order. `progress` gives the unit, what is done and the total."""

    def _outcomes(
        self, job: Job[T], inputs: Inputs, errors: dict[Any, str]
    ) -> Iterator[tuple[Any, T | None]]:
        """Each key with its result, or with None and an entry in `errors`."""
        waiting: deque[Entry] = deque()
        done = 0

        def contents() -> Iterator[Any]:
            for entry in inputs.entries:
                waiting.append(entry)
                if not entry.failure:
                    yield entry.content

        def unreadable() -> Iterator[tuple[Any, None]]:
            while waiting and waiting[0].failure:
                key, _, errors[key] = waiting.popleft()
                yield key, None

        with closing(
            self._answer(job, contents(), lambda: (inputs.unit, done, inputs.total))
        ) as answers:
            for answer in answers:
                yield from unreadable()
                entry = waiting.popleft()
                done += inputs.work_of(entry)
                if isinstance(answer, str):
                    errors[entry.key] = answer
                    yield entry.key, None
                    continue
                for notice in answer[0].notices:
                    warn(f"sequence {entry.key}: {notice.message}")
                value = job.pick(*answer)
                if hasattr(value, "title") and isinstance(entry.key, str):
                    value.title = entry.key
                yield entry.key, value
        yield from unreadable()

    def _collect(self, job: Job[Any], inputs: Inputs) -> Any:
        errors: dict[Any, str] = {}
        outcomes = self._outcomes(job, inputs, errors)
        results: Any = dict(outcomes) if inputs.named else [value for _, value in outcomes]
        if errors:
            raise SequenceError(errors, results)
        return results[0] if inputs.single else results

    def stream(
        self, sequences: Any, method: str = "embed", **options: Any
    ) -> Iterator[tuple[Any, Any]]:
        """Yields (name or index, result) for inputs of any size, holding only a few at a time.

        `method` is one that takes `sequences`, and `options` are its own. If some sequences fail,
        SequenceError is raised after the last of the others.
        """
        make_job = getattr(getattr(self, method, None), "make_job", None)
        if make_job is None:
            known = [name for name in dir(self) if hasattr(getattr(self, name), "make_job")]
            raise ValueError(f"method is {method!r}; give one of {', '.join(known)}")
        return self._stream(make_job(self, **options), read_inputs(sequences, ids_as_keys=True))

    def _stream(self, job: Job[T], inputs: Inputs) -> Iterator[tuple[Any, T]]:
        errors: dict[Any, str] = {}
        for key, value in self._outcomes(job, inputs, errors):
            if value is not None:
                yield key, value
        if errors:
            raise SequenceError(errors, [])


class ForEach(Protocol[P, T]):
    """A string is one protein or a FASTA path, so its result has either type."""

    @overload
    def __call__(self, sequences: str, *args: P.args, **kwargs: P.kwargs) -> Any: ...
    @overload
    def __call__(
        self, sequences: os.PathLike[str], *args: P.args, **kwargs: P.kwargs
    ) -> dict[str, T]: ...
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, sequences: Mapping[Key, Any], *args: P.args, **kwargs: P.kwargs
    ) -> dict[Key, T]: ...
    @overload
    def __call__(self, sequences: Iterable[Any], *args: P.args, **kwargs: P.kwargs) -> list[T]: ...


def for_each(make_job: Callable[Concatenate[Any, P], Job[T]]) -> ForEach[P, T]:
    """Turns a method that describes a job into one that runs it on `sequences`."""

    @functools.wraps(make_job)
    def run(self: Runner, sequences: Any, *args: Any, **options: Any) -> Any:
        return self._collect(make_job(self, *args, **options), read_inputs(sequences))

    method: Any = run
    method.make_job = make_job
    own, *options = inspect.signature(make_job).parameters.values()
    method.__signature__ = inspect.Signature([own, own.replace(name="sequences"), *options])
    return method  # type: ignore[no-any-return]
