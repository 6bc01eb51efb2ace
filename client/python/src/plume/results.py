"""Joins the parts of streamed results."""

from collections.abc import Iterable, Iterator

import numpy as np

from plume.jobs import Tensors
from plume.v1 import result_pb2
from plume.values import Array

_TYPES = {
    result_pb2.DATA_TYPE_FLOAT32: "<f4",
    result_pb2.DATA_TYPE_FLOAT16: "<f2",
    result_pb2.DATA_TYPE_INT32: "<i4",
}


def join(parts: Iterable[result_pb2.Result]) -> Iterator[tuple[result_pb2.Result, Tensors]]:
    """Yields each result's first part, with the lists of all, and its whole tensors."""
    first = None
    pieces: dict[str, list[result_pb2.Tensor]] = {}
    for part in parts:
        if first is None:
            first = part
        else:
            first.annotations.extend(part.annotations)
            first.variant_scores.extend(part.variant_scores)
        for piece in part.tensors:
            pieces.setdefault(piece.name, []).append(piece)
        if not part.more:
            yield first, {name: _array(tensor) for name, tensor in pieces.items()}
            first, pieces = None, {}


def _array(pieces: list[result_pb2.Tensor]) -> Array:
    data = bytearray().join(piece.data for piece in pieces)
    return np.frombuffer(data, _TYPES[pieces[0].data_type]).reshape(tuple(pieces[0].shape))
