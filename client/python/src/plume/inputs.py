"""The forms in which proteins may be given."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any, NamedTuple

from plume.errors import warn

_FILE_ENDING = re.compile(r"\.(fasta|fa[as]?|fsa|pep|seq|txt|a[23]m|pir|gz)$", re.IGNORECASE)
_LONGEST_PATH = 4096


class Entry(NamedTuple):
    key: Any  # A name, or else the index.
    content: Any
    failure: str = ""  # Why it cannot be computed.


class Inputs:
    """Entries that are read as they are needed."""

    single = False  # The result is then not in a list.
    named = False  # The results are then in a dict.
    unit = "proteins"
    total = 0.0  # In that unit, and 0 if it is unknown.

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = entries

    def work_of(self, entry: Entry) -> int:
        return 1


class FastaInputs(Inputs):
    named = True
    unit = "residues"

    def __init__(self, path: str) -> None:
        from plume.engine import native

        self._file = native.Fasta(os.path.expanduser(path))
        super().__init__(self._read())

    def _read(self) -> Iterator[Entry]:
        while record := self._file.next():
            key, clashing_line, sequence, failure, self.total = record
            for note in self._file.take_notes().splitlines():
                warn(note)
            if clashing_line:
                warn(f"the name on line {clashing_line} is used again; that record is {key}")
            yield Entry(key, sequence, failure)

    def work_of(self, entry: Entry) -> int:
        return len(entry.content)


def _is_path(given: object) -> bool:
    if not isinstance(given, str) or len(given) > _LONGEST_PATH or "\n" in given:
        return isinstance(given, os.PathLike)
    return "/" in given or bool(_FILE_ENDING.search(given)) or os.path.isfile(given)


def _is_protein(given: object) -> bool:
    """Text, or Biopython's Seq or SeqRecord."""
    kinds = type(given).__mro__
    return isinstance(given, str | bytes) or any(
        k.__module__.startswith("Bio.Seq") and hasattr(k, "reverse_complement") for k in kinds
    )


def _entry(key: Any, given: Any) -> Entry:
    # The text of each of these would pass for a protein, such as NAN.
    if (
        given is None
        or isinstance(given, bool | float)
        or type(given).__name__ in ("NAType", "NaTType")
    ):
        return Entry(key, "", f"{given} is not a sequence")
    if isinstance(given, os.PathLike) or (
        isinstance(given, str) and _FILE_ENDING.search(given[-8:]) and os.path.isfile(given)
    ):
        return Entry(key, "", f"{given} is a file; give it alone, not among sequences")
    letters = getattr(given, "seq", given)
    if letters is None:
        return Entry(key, "", "the record has no sequence")
    text = letters.decode(errors="replace") if isinstance(letters, bytes) else str(letters)
    if text.startswith(">"):
        return Entry(key, "", "this is FASTA; give the file's path, or each sequence's letters")
    # Half of a surrogate pair would fail the whole call.
    return Entry(key, text if text.isascii() else text.encode(errors="replace").decode())


def read_inputs(given: Any, *, ids_as_keys: bool = False) -> Inputs:
    if _is_path(given):
        return FastaInputs(os.fspath(given))
    if hasattr(given, "columns"):
        raise TypeError("give the table's column of sequences, not the whole table")
    single = _is_protein(given)
    many: Any = [given] if single else given
    # The keys of any other mapping, such as a Counter, are its sequences.
    named = isinstance(many, Mapping) and (not many or any(map(_is_protein, many.values())))
    pairs = many.items() if named else enumerate(many)
    if ids_as_keys and not named:
        pairs = ((getattr(each, "id", index), each) for index, each in pairs)
    inputs = Inputs(_entry(key, each) for key, each in pairs)
    inputs.single, inputs.named = single, named
    inputs.total = len(many) if isinstance(many, Sized) else 0
    return inputs
