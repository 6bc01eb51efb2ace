import random
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

import grpc

from plume.results import Array, Tensors, join
from plume.v1 import model_pb2
from plume.v1 import plume_pb2 as api

Long = Literal["window", "full", "truncate", "refuse"]
T = TypeVar("T")

_SERVICE = "/plume.v1.PlumeService/"
_PASSING = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED)
_SEQUENCES_PER_CALL = 256


class SequenceWarning(UserWarning):
    """A sequence was computed, but changed or windowed on the way."""


class SequenceError(ValueError):
    """Some sequences failed. `errors` says why by index, and `results` has None in their places."""

    def __init__(self, errors: dict[int, str], results: list[Any]) -> None:
        super().__init__(errors, results)
        self.errors = errors
        self.results = results

    def __str__(self) -> str:
        index, message = next(iter(self.errors.items()))
        return f"{len(self.errors)} of {len(self.results)} failed; sequence {index}: {message}"


class Pairs(NamedTuple):
    positions: Array  # [N, 2], counted from 1
    probabilities: Array  # [N], most probable first


class Client:
    """Each method takes a list of sequences and returns a list of results. Thread-safe.

    For TLS, pass `credentials=grpc.ssl_channel_credentials(...)`. A server that is gone or busy is
    tried again until nothing has been answered for `retry_seconds`. Other failures of a whole call
    raise grpc.RpcError.
    """

    def __init__(
        self,
        address: str = "127.0.0.1:50051",
        *,
        model: str = "",
        token: str | None = None,
        credentials: grpc.ChannelCredentials | None = None,
        retry_seconds: float = 30,
    ) -> None:
        options = [("grpc.lb_policy_name", "round_robin"), ("grpc.max_reconnect_backoff_ms", 5000)]
        self._channel = (
            grpc.secure_channel(address, credentials, options)
            if credentials
            else grpc.insecure_channel(address, options)
        )
        self._model = model
        self._metadata = (("authorization", f"Bearer {token.strip()}"),) if token else ()
        self._retry_seconds = retry_seconds

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def models(self) -> list[model_pb2.Model]:
        call = self._channel.unary_unary(
            _SERVICE + "ListModels",
            api.ListModelsRequest.SerializeToString,
            api.ListModelsResponse.FromString,
        )
        return list(call(api.ListModelsRequest(), metadata=self._metadata).models)

    def embed(
        self,
        sequences: Iterable[str],
        *,
        pooling: Literal["mean", "cls", "none"] = "mean",
        layers: Sequence[int] = (),
        dtype: Literal["float32", "float16"] = "float32",
        long: Long = "window",
    ) -> list[Array]:
        """[D], or [L, D] without pooling, and a leading axis for several layers."""
        request = api.EmbedRequest(
            pooling=f"POOLING_{pooling.upper()}",
            layers=layers,
            data_type=f"DATA_TYPE_{dtype.upper()}",
        )
        return self._run(request, sequences, long, lambda tensors: tensors["embeddings"])

    def logits(self, sequences: Iterable[str], *, long: Long = "window") -> list[Array]:
        """[L, 33], with columns in the order of ESM's vocabulary."""
        request = api.EmbedRequest(logits=True, omit_embeddings=True)
        return self._run(request, sequences, long, lambda tensors: tensors["logits"])

    def contacts(self, sequences: Iterable[str], *, long: Long = "window") -> list[Array]:
        """[L, L] probabilities, NaN for a pair that no window holds."""
        request = api.PredictContactsRequest()
        return self._run(request, sequences, long, lambda tensors: tensors["contacts"])

    def top_pairs(
        self,
        sequences: Iterable[str],
        *,
        count: int | None = None,
        min_separation: int = 6,
        long: Long = "window",
    ) -> list[Pairs]:
        """The `count` most probable contacts, by default as many as there are residues."""
        top = api.TopPairs(count=count, min_separation=min_separation)
        request = api.PredictContactsRequest(top=top)
        return self._run(request, sequences, long, lambda t: Pairs(t["pairs"], t["probabilities"]))

    def _run(
        self,
        request: api.EmbedRequest | api.PredictContactsRequest,
        sequences: Iterable[str],
        long: Long,
        pick: Callable[[Tensors], T],
    ) -> list[T]:
        if isinstance(sequences, str):
            raise TypeError("give a list of sequences, not one string")
        texts = [str(sequence) for sequence in sequences]
        embeds = isinstance(request, api.EmbedRequest)
        call: grpc.UnaryStreamMultiCallable[Any, Any] = self._channel.unary_stream(
            _SERVICE + ("Embed" if embeds else "PredictContacts"),
            lambda message: message.SerializeToString(),
            (api.EmbedResponse if embeds else api.PredictContactsResponse).FromString,
        )
        request.model = self._model
        request.long_policy = getattr(api, f"LONG_POLICY_{long.upper()}")

        results: list[Any] = []
        errors: dict[int, str] = {}
        per_call, waited = _SEQUENCES_PER_CALL, 0.0
        while len(results) < len(texts):
            request.sequences[:] = texts[len(results) : len(results) + per_call]
            try:
                parts = (reply.result for reply in call(request, metadata=self._metadata))
                for result, tensors in join(parts):
                    for notice in result.notices:
                        message = f"sequence {len(results)}: {notice.message}"
                        warnings.warn(message, SequenceWarning, stacklevel=3)
                    if result.HasField("error"):
                        errors[len(results)] = result.error.message
                    results.append(pick(tensors) if tensors else None)
                    waited = 0
            except grpc.RpcError as error:
                if error.code() == grpc.StatusCode.OUT_OF_RANGE and len(request.sequences) > 1:
                    per_call = len(request.sequences) // 2
                elif error.code() == grpc.StatusCode.OUT_OF_RANGE:
                    errors[len(results)] = str(error.details())
                    results.append(None)
                elif error.code() in _PASSING and waited < self._retry_seconds:
                    pause = min(5, waited + 0.05) * random.uniform(0.5, 1)
                    time.sleep(pause)
                    waited += pause
                else:
                    raise
        if errors:
            raise SequenceError(errors, results)
        return results
