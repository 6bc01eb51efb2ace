"""What the methods of Model and Client return."""

import importlib.util
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas

Array = NDArray[Any]
FilePath = str | os.PathLike[str]


def _table(columns: dict[str, Any]) -> "pandas.DataFrame":
    import pandas

    return pandas.DataFrame(columns)


def _png_of(picture: "ContactMap | Scores") -> bytes | None:
    if not picture.title or importlib.util.find_spec("plume._native") is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        picture.save_png(Path(folder, "picture.png"))
        return Path(folder, "picture.png").read_bytes()


class ContactMap(np.ndarray[Any, Any]):
    """[L, L] probabilities that draw themselves in a notebook. Arrays made from it do not."""

    title = ""

    def save_png(self, path: FilePath) -> None:
        from plume.engine import native

        title = f"{self.title}  ({len(self)} residues)"
        native.draw_contacts(os.fspath(path), title, np.ascontiguousarray(self, np.float32))

    def _repr_png_(self) -> bytes | None:
        return _png_of(self)

    def __array_wrap__(
        self, array: Any, context: Any = None, return_scalar: bool = False, /
    ) -> Any:
        return np.asarray(array)[()]

    def __reduce_ex__(self, protocol: SupportsIndex, /) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


class Scores(dict[str, float]):
    """ln p(new) - ln p(wild type) by variant. They draw themselves in a notebook."""

    title = ""
    wild_type = ""
    offset = 1

    def to_pandas(self) -> "pandas.DataFrame":
        return _table({"variant": list(self), "score": list(self.values())})

    def save_png(self, path: FilePath) -> None:
        from plume.engine import native

        native.draw_scores(os.fspath(path), self.title, self.wild_type, self.offset, self)

    def _repr_png_(self) -> bytes | None:
        return _png_of(self)


class Annotations(list[Any]):
    """Most probable first. Each has `label`, `probability`, `predicted` and `residues`."""

    def to_pandas(self) -> "pandas.DataFrame":
        columns = {
            name: [getattr(each, name) for each in self]
            for name in ("label", "probability", "predicted")
        }
        return _table({**columns, "residues": [list(each.residues) for each in self]})


class Pairs(NamedTuple):
    positions: Array  # [N, 2], counted from 1
    probabilities: Array  # [N], most probable first

    def to_pandas(self) -> "pandas.DataFrame":
        i, j = self.positions.T
        return _table({"i": i, "j": j, "probability": self.probabilities})


class Classes(NamedTuple):
    names: list[str]  # [C]
    logits: Array  # [C], or [L, C] from a token classifier
    probabilities: Array | None  # None for a regression

    def to_pandas(self) -> "pandas.DataFrame":
        """A column of probabilities for each class, or of a regression's values."""
        import pandas

        values = np.atleast_2d(self.logits if self.probabilities is None else self.probabilities)
        return pandas.DataFrame(values, pandas.RangeIndex(1, len(values) + 1), self.names)


class StructureTokens(NamedTuple):
    tokens: Array  # [L]
    latents: Array  # [L, 128]
