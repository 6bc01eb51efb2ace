import json
import os
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from plume.errors import with_keywords
from plume.jobs import Answer, Job
from plume.tasks import Tasks
from plume.values import FilePath

if TYPE_CHECKING:
    import pandas

    from plume.engine import native
    from plume.watching import Watch

# So that the workers have the next call's batches before the last one's end.
_CALLS_IN_FLIGHT = 2
_MOST_INPUTS_PER_CALL = 8192


def _flags(settings: dict[str, Any]) -> list[str]:
    given = {name: value for name, value in settings.items() if value is not None}
    return [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]


def _path(path: FilePath) -> str:
    return os.path.expanduser(path)


def _paths(given: FilePath | Iterable[FilePath]) -> list[str]:
    return [_path(given)] if isinstance(given, str | os.PathLike) else list(map(_path, given))


def _json(request: dict[str, Any]) -> str:
    text = json.dumps(request, default=lambda numpy_value: numpy_value.item())
    return json.dumps(json.loads(text, parse_constant=str))  # Protobuf wants NaN in quotes.


def _batches(contents: Iterator[Any], residues: int) -> Iterator[list[Any]]:
    batch, size = [], 0
    for content in contents:
        batch.append(content)
        size += len(content if isinstance(content, str) else content["coordinates"])
        if size >= residues or len(batch) == _MOST_INPUTS_PER_CALL:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _cell(value: Any) -> Any:
    many = isinstance(value, Iterable) and not isinstance(value, str)
    return json.dumps(list(map(str, value)), ensure_ascii=False) if many else value


class Model(Tasks):
    """Computes in this process, without holding the GIL. Thread-safe.

    `name` is a hub id[@revision] or a folder; by default the model of `heads`, or ESM-2 650M.
    `heads` are folders from a fit. `settings` are the command's other flags for computing, such as
    `max_residues`. With `progress=False` nothing is printed.
    """

    def __init__(
        self,
        name: FilePath | None = None,
        *,
        device: str | None = None,
        precision: Literal["float32", "int8", "float16"] | None = None,
        threads: int | None = None,
        heads: FilePath | Iterable[FilePath] = (),
        progress: bool = True,
        **settings: Any,
    ) -> None:
        self._names = [] if name is None else [_path(name)]
        self._heads = _paths(heads)
        self._flags = _flags(
            {"device": device, "precision": precision, "threads": threads, **settings}
        )
        self._progress = progress
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._loaded: native.LocalModel | None = None
        self._closed = False
        self._engine()

    def close(self) -> None:
        """Frees the weights, once the calls in progress have ended."""
        self._closed, self._loaded = True, None

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError(
            "a Model cannot be pickled or copied; use threads, or make one in each process"
        )

    def models(self) -> list[Any]:
        """One entry, with the fields of plume.v1.Model."""
        return list(self._engine().list_models().models)

    def fit_labels(
        self, table: "FilePath | pandas.DataFrame", output: FilePath, **settings: Any
    ) -> None:
        """Fits a head as `plume fit-labels` does, with its flags as `settings`.

        The head is saved in the folder `output`, and `annotate` uses it from then on.
        """
        with self._watch() as watch, tempfile.TemporaryDirectory() as folder:
            if not isinstance(table, str | os.PathLike):
                cells = table.apply(lambda column: column.astype(object).map(_cell))
                table = Path(folder, "table.csv")
                cells.to_csv(table, index=bool(cells.index.name))
            watch.finish(self._engine().fit_labels(_path(table), _path(output), _flags(settings)))
        self._use_head(_path(output), replacing="")

    def fit_contacts(
        self, structures: FilePath | Iterable[FilePath], output: FilePath, **settings: Any
    ) -> None:
        """Fits a head as `plume fit-contacts` does, with its flags as `settings`.

        The head is saved in the folder `output`, and contacts come from it from then on.
        """
        with self._watch() as watch:
            watch.finish(
                self._engine().fit_contacts(_paths(structures), _path(output), _flags(settings))
            )
        self._use_head(_path(output), replacing="contacts")

    def _use_head(self, folder: str, replacing: str) -> None:
        """Heads are attached as a model loads, so the next call loads it again."""
        (model,) = self.models()
        kept = [head.name for head in model.fitted_heads if head.kind != replacing]
        with self._lock:
            self._heads = [
                folder,
                *(name for name in kept if os.path.realpath(name) != os.path.realpath(folder)),
            ]
            self._loaded = None

    def _watch(self) -> "Watch":
        from plume.watching import Watch

        return Watch(self._progress)

    def _engine(self) -> "native.LocalModel":
        from plume.engine import native

        if os.getpid() != self._process:
            raise RuntimeError(
                "this Model was made before a fork, which does not copy its threads; use threads "
                "in place of processes, or make a Model in each process"
            )
        if self._closed:
            raise ValueError("this Model is closed")
        with self._lock:
            if self._loaded is None:
                model = native.LocalModel()
                with self._watch() as watch:
                    watch.finish(model.load(self._names, self._heads, self._flags))
                self._loaded = model
            return self._loaded

    def _answer(
        self,
        job: Job[Any],
        contents: Iterator[Any],
        progress: Callable[[], tuple[str, float, float]],
    ) -> Generator[Answer, None, None]:
        engine = self._engine()
        batches = _batches(contents, 4 * max(engine.list_models().tokens_at_once, 1024))
        calls: deque[native.Task] = deque()
        with self._watch() as watch:
            while True:
                while len(calls) < _CALLS_IN_FLIGHT and (batch := next(batches, None)):
                    calls.append(watch.add(engine.call(job.method, _json(job.request_for(batch)))))
                if not calls:
                    return
                for results in watch.follow(calls.popleft()):
                    for result, tensors in results:
                        yield (
                            with_keywords(result.error.message)
                            if result.error
                            else (result, tensors)
                        )
                    if job.takes_many:
                        watch.show(*progress())
