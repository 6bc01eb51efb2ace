"""The two ways to make a call, well or badly."""

import functools
import http.client
import re
import socket
from typing import Any

import grpc
from google.protobuf.json_format import MessageToJson

SERVICE = "/plume.v1.PlumeService/"


class Grpc:
    listener = "Listening"

    def __init__(self, address: str) -> None:
        self.channel = grpc.insecure_channel(address)
        # With so small a window, any reply waits for its reader.
        options = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 64)]
        self.narrow_channel = grpc.insecure_channel(address, options)

    @staticmethod
    def encode(method: str, request: Any) -> tuple[str, bytes]:
        return SERVICE + method, request.SerializeToString()

    def call(self, path: str, body: bytes) -> str:
        """Gives the status code's name."""
        try:
            list(self.channel.unary_stream(path)(body, timeout=300))
        except grpc.RpcError as error:
            return str(error.code().name)
        return "OK"

    def call_and_never_read(self, path: str, body: bytes) -> object:
        return self.narrow_channel.unary_stream(path)(body)


class Http:
    listener = "HTTP"

    def __init__(self, address: str) -> None:
        self.connect = functools.partial(http.client.HTTPConnection, address, timeout=300)

    @staticmethod
    def encode(method: str, request: Any) -> tuple[str, bytes]:
        return "/v1/" + re.sub(r"\B(?=[A-Z])", "-", method).lower(), MessageToJson(request).encode()

    def call(self, path: str, body: bytes) -> str:
        connection = self.connect()
        try:
            connection.request("POST", path, body)
            reply = connection.getresponse()
            reply.read()
        except (OSError, http.client.HTTPException) as error:
            return type(error).__name__
        finally:
            connection.close()
        return {200: "OK", 429: "RESOURCE_EXHAUSTED"}.get(reply.status, str(reply.status))

    def call_and_never_read(self, path: str, body: bytes) -> object:
        connection = self.connect()
        connection.connect()
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        connection.request("POST", path, body)
        return connection


Transport = type[Grpc] | type[Http]
