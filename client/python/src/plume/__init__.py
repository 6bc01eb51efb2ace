"""Calls a Plume server and returns NumPy arrays."""

from plume.client import Classes, Client, Pairs, SequenceError, SequenceWarning, StructureTokens

__all__ = ["Classes", "Client", "Pairs", "SequenceError", "SequenceWarning", "StructureTokens"]
