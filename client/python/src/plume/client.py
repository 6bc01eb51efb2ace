import random
import re
import time
from collections.abc import Generator, Iterator
from itertools import islice
from typing import Any

try:
    import grpc
    from google.protobuf.message_factory import GetMessageClass
except ModuleNotFoundError as error:
    raise ImportError("plume.Client needs gRPC: pip install grpcio protobuf") from error

from plume.errors import SequenceError, SequenceWarning
from plume.jobs import Answer, Job
from plume.results import join
from plume.tasks import Long, Tasks
from plume.v1 import model_pb2
from plume.v1 import plume_pb2 as api
from plume.values import Classes, Pairs, StructureTokens

__all__ = [
    "Classes",
    "Client",
    "Long",
    "NoServerError",
    "Pairs",
    "SequenceError",
    "SequenceWarning",
    "StructureTokens",
]

_SERVICE = "/plume.v1.PlumeService/"
_PASSING = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED)
_SEQUENCES_PER_CALL = 256
_RETRY_SECONDS = 30.0
_FIRST_CONTACT_SECONDS = 1.5
_THIS_MACHINE = re.compile(
    r"(dns:(///)?|ipv[46]:)?(([\w-]+\.)*localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])(:|$)",
    re.IGNORECASE,
)


@grpc.Call.register
class NoServerError(ConnectionError, grpc.RpcError):
    """Nothing answers at the address. It has the methods of gRPC's own error, such as `code`."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__cause__, name)


class Client(Tasks):
    """Computes on a Plume server. Thread-safe.

    For TLS, pass `credentials=grpc.ssl_channel_credentials(...)`. A server that is gone or busy is
    tried again until nothing has been answered for `retry_seconds`. By default that is 30, or 1.5
    if no server has answered yet. Other failures of a whole call raise grpc.RpcError, as does one
    that takes over `timeout` seconds. By default that is ten minutes, plus a second for each byte
    sent, or a minute where each residue takes a pass.
    """

    def __init__(
        self,
        address: str = "127.0.0.1:50051",
        *,
        model: str = "",
        token: str | None = None,
        credentials: grpc.ChannelCredentials | None = None,
        retry_seconds: float | None = None,
        timeout: float | None = None,
    ) -> None:
        options = [
            ("grpc.lb_policy_name", "round_robin"),
            ("grpc.initial_reconnect_backoff_ms", 100),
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
        self._address = address
        self._patience = _RETRY_SECONDS if retry_seconds is None else retry_seconds
        self._expects_server = retry_seconds is not None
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
        try:
            listed = call(api.ListModelsRequest(), timeout, self._metadata)
        except grpc.RpcError as error:
            self._raise_if_no_server(error)
            raise
        self._expects_server = True
        return list(listed.models)

    def _raise_if_no_server(self, error: grpc.RpcError) -> None:
        if error.code() == grpc.StatusCode.UNAVAILABLE:
            raise NoServerError(
                f"no Plume server answers at {self._address}. Start one with `plume serve`, give "
                f"retry_seconds to wait for one, or compute here with plume.Model. gRPC says "
                f"UNAVAILABLE: {error.details()}"
            ) from error

    def _call(self, job: Job[Any], batch: list[Any]) -> Iterator[Answer]:
        method = api.DESCRIPTOR.services_by_name["PlumeService"].methods_by_name[job.method]
        request = GetMessageClass(method.input_type)(**job.request_for(batch))
        call: grpc.UnaryStreamMultiCallable[Any, Any] = self._channel.unary_stream(
            _SERVICE + method.name,
            type(request).SerializeToString,
            GetMessageClass(method.output_type).FromString,
        )
        per_byte = 60 if method.name.startswith("Score") else 1
        timeout = 600 + per_byte * request.ByteSize() if self._timeout is None else self._timeout
        replies = call(request, timeout, self._metadata)
        try:
            for result, tensors in join(each.result for each in replies if each.HasField("result")):
                yield result.error.message if result.HasField("error") else (result, tensors)
        finally:
            replies.cancel()

    def _answer(
        self, job: Job[Any], contents: Iterator[Any], progress: object
    ) -> Generator[Answer, None, None]:
        unanswered: list[Any] = []
        per_call, waited = _SEQUENCES_PER_CALL, 0.0
        while unanswered := [*unanswered, *islice(contents, _SEQUENCES_PER_CALL - len(unanswered))]:
            batch = unanswered[:per_call]
            try:
                for answer in self._call(job, batch):
                    del unanswered[0]
                    waited, self._expects_server = 0, True
                    yield answer
            except grpc.RpcError as error:
                self._expects_server |= error.code() != grpc.StatusCode.UNAVAILABLE
                left = (self._patience if self._expects_server else _FIRST_CONTACT_SECONDS) - waited
                if error.code() == grpc.StatusCode.OUT_OF_RANGE and len(batch) > 1:
                    per_call = len(batch) // 2
                elif error.code() == grpc.StatusCode.OUT_OF_RANGE:
                    del unanswered[0]
                    yield str(error.details())
                elif error.code() in _PASSING and left > 0:
                    pause = min(left, min(5, waited + 0.05) * random.uniform(0.5, 1))
                    time.sleep(pause)
                    waited += pause
                else:
                    self._raise_if_no_server(error)
                    raise
