import random
import re
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

import grpc
import numpy as np
from google.protobuf.message_factory import GetMessageClass
from numpy.typing import ArrayLike

from plume.results import Array, Tensors, join
from plume.v1 import labels_pb2, model_pb2, result_pb2, structure_pb2, variants_pb2
from plume.v1 import plume_pb2 as api

Long = Literal["window", "full", "truncate", "refuse"]
T = TypeVar("T")
Pick = Callable[[result_pb2.Result, Tensors], T]

_SERVICE = "/plume.v1.PlumeService/"
_PASSING = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED)
_SEQUENCES_PER_CALL = 256
_THIS_MACHINE = re.compile(
    r"(dns:(///)?|ipv[46]:)?(([\w-]+\.)*localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])(:|$)",
    re.IGNORECASE,
)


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


class Classes(NamedTuple):
    names: list[str]  # [C]
    logits: Array  # [C], or [L, C] from a token classifier
    probabilities: Array | None  # None for a regression


class StructureTokens(NamedTuple):
    tokens: Array  # [L]
    latents: Array  # [L, 128]


class Client:
    """Each method takes a list of sequences and returns a list of results. Thread-safe.

    For TLS, pass `credentials=grpc.ssl_channel_credentials(...)`. A server that is gone or busy is
    tried again until nothing has been answered for `retry_seconds`. Other failures of a whole call
    raise grpc.RpcError, as does one that takes over `timeout` seconds. By default that is ten
    minutes, plus a second for each byte sent, or a minute where each residue takes a pass.
    """

    def __init__(
        self,
        address: str = "127.0.0.1:50051",
        *,
        model: str = "",
        token: str | None = None,
        credentials: grpc.ChannelCredentials | None = None,
        retry_seconds: float = 30,
        timeout: float | None = None,
    ) -> None:
        options = [
            ("grpc.lb_policy_name", "round_robin"),
            ("grpc.max_reconnect_backoff_ms", 5000),
            # Pings notice a machine that vanishes during a long call.
            ("grpc.keepalive_time_ms", 30_000),
            ("grpc.http2.max_pings_without_data", 0),
            # gRPC would send even loopback to https_proxy, where it means another machine.
            ("grpc.enable_http_proxy", int(not _THIS_MACHINE.match(address))),
        ]
        self._channel = (
            grpc.secure_channel(address, credentials, options)
            if credentials
            else grpc.insecure_channel(address, options)
        )
        self._model = model
        self._metadata = (("authorization", f"Bearer {token.strip()}"),) if token else ()
        self._retry_seconds = retry_seconds
        self._timeout = timeout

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
        timeout = 60 if self._timeout is None else self._timeout
        return list(call(api.ListModelsRequest(), timeout, self._metadata).models)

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
        return self._run(request, sequences, long, lambda _, tensors: tensors["embeddings"])

    def logits(self, sequences: Iterable[str], *, long: Long = "window") -> list[Array]:
        """[L, 33], or [L, 64] for ESM C, with columns in the order of ESM's vocabulary."""
        request = api.EmbedRequest(logits=True, omit_embeddings=True)
        return self._run(request, sequences, long, lambda _, tensors: tensors["logits"])

    def contacts(self, sequences: Iterable[str], *, long: Long = "window") -> list[Array]:
        """[L, L] probabilities, NaN for a pair that no window holds."""
        request = api.PredictContactsRequest()
        return self._run(request, sequences, long, lambda _, tensors: tensors["contacts"])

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
        return self._run(
            request, sequences, long, lambda _, t: Pairs(t["pairs"], t["probabilities"])
        )

    def classify(self, sequences: Iterable[str], *, long: Long = "window") -> list[Classes]:
        """The outputs of a fine-tuned model's classifier."""

        def pick(result: result_pb2.Result, tensors: Tensors) -> Classes:
            names = list(result.tensors[0].column_labels)
            return Classes(names, tensors["class_logits"], tensors.get("class_probabilities"))

        return self._run(api.ClassifyRequest(), sequences, long, pick)

    def score(
        self,
        wild_type: str,
        variants: Iterable[str] | None = None,
        *,
        offset: int = 1,
        method: Literal["masked-marginals", "wt-marginals"] = "masked-marginals",
    ) -> dict[str, float]:
        """By variant, such as "A24G" or "A24G:K30R". With none given, every substitution."""
        if isinstance(variants, str):
            raise TypeError("give a list of variants, not one string")
        request = variants_pb2.ScoreVariantsRequest(
            model=self._model,
            wild_type=wild_type,
            variants=variants,
            offset=offset,
            method="SCORING_METHOD_" + method.upper().replace("-", "_"),
        )
        if variants is not None and not request.variants:
            return {}
        # The wild type is the call's one input, and is in the request already.
        (scores,) = self._batches(request, [], [wild_type], lambda result, _: result.variant_scores)
        errors = {i: s.error.message for i, s in enumerate(scores) if s.HasField("error")}
        if errors:
            raise SequenceError(errors, [None if s.HasField("error") else s.score for s in scores])
        return {scored.variant: scored.score for scored in scores}

    def log_probabilities(self, sequences: Iterable[str]) -> list[Array]:
        """[L]: ln p of each residue when it alone is masked. They sum to the pseudo-likelihood."""
        request = api.ScoreProteinsRequest(model=self._model)
        return self._run(request, sequences, None, lambda _, tensors: tensors["log_probabilities"])

    def annotate(
        self, sequences: Iterable[str], *, head: str = "", top: int = 0, residues: int = 5
    ) -> list[list[result_pb2.Annotation]]:
        """The `top` most probable labels, by default those that reach their thresholds."""
        request = labels_pb2.AnnotateRequest(head=head, top=top, residues=residues)
        return self._run(request, sequences, None, lambda result, _: list(result.annotations))

    def tokenize(
        self, backbones: Iterable[ArrayLike], residue_numbers: Iterable[Sequence[int]] | None = None
    ) -> list[StructureTokens]:
        """Each backbone is [L, 3, 3]: N, CA and C in angstroms, with NaN for a missing atom."""
        arrays = [np.asarray(backbone, np.float32) for backbone in backbones]
        if any(array.shape[1:] != (3, 3) for array in arrays):
            raise ValueError("give a list of backbones, each of shape [L, 3, 3]")
        numbers = [()] * len(arrays) if residue_numbers is None else residue_numbers
        inputs = [
            structure_pb2.Backbone(coordinates=array.ravel().tolist(), residue_numbers=given)
            for array, given in zip(arrays, numbers, strict=True)
        ]
        request = structure_pb2.TokenizeStructureRequest(model=self._model, latents=True)
        return self._batches(
            request,
            request.backbones,
            inputs,
            lambda _, t: StructureTokens(t["tokens"], t["latents"]),
        )

    def _call(self, request: Any) -> Iterable[Any]:
        """Calls the method that takes this request."""
        methods = api.DESCRIPTOR.services_by_name["PlumeService"].methods
        (method,) = (method for method in methods if method.input_type is request.DESCRIPTOR)
        call: grpc.UnaryStreamMultiCallable[Any, Any] = self._channel.unary_stream(
            _SERVICE + method.name,
            type(request).SerializeToString,
            GetMessageClass(method.output_type).FromString,
        )
        per_byte = 60 if method.name.startswith("Score") else 1
        timeout = 600 + per_byte * request.ByteSize() if self._timeout is None else self._timeout
        return call(request, timeout, self._metadata)

    def _run(
        self, request: Any, sequences: Iterable[str], long: Long | None, pick: Pick[T]
    ) -> list[T]:
        if isinstance(sequences, str):
            raise TypeError("give a list of sequences, not one string")
        if long is not None:
            request.model = self._model
            request.long_policy = getattr(api, f"LONG_POLICY_{long.upper()}")
        return self._batches(request, request.sequences, [str(s) for s in sequences], pick)

    def _batches(self, request: Any, batch: Any, inputs: Sequence[Any], pick: Pick[T]) -> list[T]:
        """Sends the inputs a few at a time in `batch`, which is a field of the request."""
        level = 4 if hasattr(request, "sequences") else 3  # That of the user's own call.
        results: list[Any] = []
        errors: dict[int, str] = {}
        per_call, waited = _SEQUENCES_PER_CALL, 0.0
        while len(results) < len(inputs):
            del batch[:]
            batch.extend(inputs[len(results) : len(results) + per_call])
            try:
                parts = (reply.result for reply in self._call(request) if reply.HasField("result"))
                for result, tensors in join(parts):
                    for notice in result.notices:
                        message = f"sequence {len(results)}: {notice.message}"
                        warnings.warn(message, SequenceWarning, stacklevel=level)
                    if result.HasField("error"):
                        errors[len(results)] = result.error.message
                    results.append(None if result.HasField("error") else pick(result, tensors))
                    waited = 0
            except grpc.RpcError as error:
                if error.code() == grpc.StatusCode.OUT_OF_RANGE and len(batch) > 1:
                    per_call = len(batch) // 2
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
