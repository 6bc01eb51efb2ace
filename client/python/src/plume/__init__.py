"""Calls a Plume server and returns NumPy arrays."""

from plume.client import Client, Pairs, SequenceError, SequenceWarning, StructureTokens

__all__ = ["Client", "Pairs", "SequenceError", "SequenceWarning", "StructureTokens"]
