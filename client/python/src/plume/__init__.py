"""Protein language models, in this process (`Model`) or on a Plume server (`Client`)."""

import importlib
import importlib.util
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from plume.client import Client, NoServerError
    from plume.errors import SequenceError, SequenceWarning
    from plume.model import Model
    from plume.values import Annotations, Classes, ContactMap, Pairs, Scores, StructureTokens

__all__ = [
    "Annotations",
    "Classes",
    "Client",
    "ContactMap",
    "Model",
    "NoServerError",
    "Pairs",
    "Scores",
    "SequenceError",
    "SequenceWarning",
    "StructureTokens",
]

if not TYPE_CHECKING:
    # Each is imported when it is first used: Client needs gRPC, and the command needs nothing.
    _HOMES = dict.fromkeys(__all__, "values") | {
        "Client": "client",
        "NoServerError": "client",
        "Model": "model",
        "SequenceError": "errors",
        "SequenceWarning": "errors",
    }
    if importlib.util.find_spec("grpc") is None:
        __all__ = [name for name in __all__ if _HOMES[name] != "client"]

    def __getattr__(name: str) -> object:
        if name in _HOMES:
            return getattr(importlib.import_module(f"plume.{_HOMES[name]}"), name)
        if name in ("client", "results", "v1"):
            importlib.import_module("plume.client")
            return globals()[name]
        raise AttributeError(f"module 'plume' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
