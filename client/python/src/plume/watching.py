"""Waits for the engine's tasks, and shows how they go."""

import atexit
import os
import select
import sys
import time
from collections.abc import Iterator
from typing import Any

from plume.engine import native
from plume.errors import with_keywords
from plume.jobs import Tensors

_POLL_MILLISECONDS = 100
_QUIET_SECONDS = 0.5  # Work that ends sooner shows no bar.

_unfinished: set[native.Task] = set()


def _has_ended(task: native.Task, milliseconds: int | None) -> bool:
    poll = select.poll()
    poll.register(task, select.POLLIN)
    return bool(poll.poll(milliseconds))


@atexit.register
def _stop_all() -> None:
    """The libraries that a task uses are about to be shut down."""
    tasks = _unfinished.copy()
    for task in tasks:
        task.cancel()
    for task in tasks:
        _has_ended(task, None)


os.register_at_fork(after_in_child=_unfinished.clear)


class Watch:
    """Leaving it cancels the tasks that it was given. Only a terminal or a notebook gets a bar."""

    def __init__(self, progress: bool) -> None:
        in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        self._talks = progress and sys.stderr is not None
        self._draws = self._talks and (in_notebook or sys.stderr.isatty())
        # A notebook shows standard error in red.
        self._screen = sys.stdout if in_notebook else sys.stderr
        self._started = time.monotonic()
        self._bar: native.Bar | None = None
        self._unit = ""
        self._drawn = 0  # Characters.
        self._tasks: set[native.Task] = set()

    def __enter__(self) -> "Watch":
        return self

    def __exit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        self._erase()
        _unfinished.difference_update([task for task in _unfinished.copy() if _has_ended(task, 0)])

    def add(self, task: native.Task) -> native.Task:
        self._tasks.add(task)
        _unfinished.add(task)
        return task

    def follow(self, task: native.Task) -> Iterator[list[tuple[Any, Tensors]]]:
        """The new results, ten times a second and at its end. Raises what the task failed with."""
        failures: list[str] = []
        ended = False
        while not ended:
            ended = _has_ended(task, _POLL_MILLISECONDS)
            lines, failed, results, (unit, done, total) = task.take_news()
            failures += failed
            for line in lines if self._talks else ():
                self._erase()
                print(line, file=self._screen, flush=True)
            if unit:
                self.show(unit, done, total)
            yield results
        self._tasks.discard(task)
        _unfinished.discard(task)
        try:
            task.check()
        except ValueError as error:
            raise ValueError("\n".join([str(error), *map(with_keywords, failures)])) from None

    def finish(self, task: native.Task) -> None:
        for _ in self.follow(self.add(task)):
            pass

    def show(self, unit: str, done: float, total: float) -> None:
        if not self._draws:
            return
        if self._bar is None or unit != self._unit:
            self._bar, self._unit = native.Bar(unit), unit
            self._bar.restart(done)
        if time.monotonic() - self._started < _QUIET_SECONDS:
            return
        if text := self._bar.draw(done, total).strip():
            print("\r" + text.ljust(self._drawn), end="", file=self._screen, flush=True)
            self._drawn = len(text)

    def _erase(self) -> None:
        if self._drawn:
            print("\r" + " " * self._drawn, end="\r", file=self._screen, flush=True)
        self._bar, self._drawn = None, 0
