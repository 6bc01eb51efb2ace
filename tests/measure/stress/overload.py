"""Ten times a server's capacity, from callers of whom some vanish and some never read.

A machine's speed drifts, so after each round the server is frozen with its queue full while a
second one measures the capacity.
"""

import itertools
import os
import random
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import grpc
from common import Server, read_sequences, serve
from plume.v1 import plume_pb2 as api
from plume.v1 import variants_pb2

from stress import transports
from stress.transports import Transport

ROUNDS = int(os.environ.get("ROUNDS", "20"))
ROUND_SECONDS = 30
CAPACITY_SECONDS = 5
CALLERS = 200


def metric(server: Server, name: str) -> float:
    host, port = server.metrics_address.split(":")
    with socket.create_connection((host, int(port))) as connection:
        connection.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        lines = connection.makefile().read().splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


def resident_mib(server: Server) -> int:
    return int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[1]) * 4096 >> 20


def mixed_calls(proteins: list[str], transport: Transport) -> list[tuple[str, bytes, int]]:
    """Each is a method, its request, and the residues that it computes."""
    calls = []
    for protein, kind in zip(proteins, itertools.cycle(range(4))):
        scan = variants_pb2.ScoreVariantsRequest(
            wild_type=protein, variants=[f"{protein[4]}5A"], method="SCORING_METHOD_WT_MARGINALS"
        )
        method, request = [
            ("Embed", api.EmbedRequest(sequences=[protein])),
            ("Embed", api.EmbedRequest(sequences=[protein], pooling="POOLING_NONE", logits=True)),
            ("PredictContacts", api.PredictContactsRequest(sequences=[protein], top={})),
            ("ScoreVariants", scan),
        ][kind]
        calls.append((*transport.encode(method, request), len(protein)))
    return calls


class Load:
    """Makes calls from threads, and counts how they end."""

    def __init__(self, server: Server, proteins: list[str], transport: Transport) -> None:
        self.caller = transport(server.addresses[transport.listener])
        self.calls = itertools.cycle(mixed_calls(proteins, transport))
        self.codes: Counter[str] = Counter()
        self.answered = 0  # Residues.
        self.lock = threading.Lock()

    def call(self, method: str, request: bytes, residues: int) -> None:
        code = self.caller.call(method, request)
        with self.lock:
            self.codes[code] += 1
            self.answered += residues if code == "OK" else 0

    def rate_during(self, work: Callable[[], object]) -> float:
        """Residues a second that reached their callers."""
        before, began = self.answered, time.perf_counter()
        work()
        return (self.answered - before) / (time.perf_counter() - began)

    def capacity(self) -> float:
        """From as few callers as keep the workers busy."""
        end = time.perf_counter() + CAPACITY_SECONDS

        def keep_calling(_: int) -> None:
            while time.perf_counter() < end:
                self.call(*next(self.calls))

        with ThreadPoolExecutor(12) as callers:
            return self.rate_during(lambda: list(callers.map(keep_calling, range(12))))

    def offer(
        self, rate: float, callers: ThreadPoolExecutor, each_second: Callable[[], None]
    ) -> None:
        start = due = tick = time.perf_counter()
        while due < start + ROUND_SECONDS:
            time.sleep(max(0, due - time.perf_counter()))
            method, request, residues = next(self.calls)
            callers.submit(self.call, method, request, residues)
            due += residues / rate
            if due > tick:
                tick += 1
                each_second()


def misbehave(transport_name: str, address: str, fasta: str) -> None:
    """A process that makes two calls a second, and reads no reply."""
    transport = getattr(transports, transport_name)
    caller, held = transport(address), []
    for method, request, _ in itertools.cycle(mixed_calls(read_sequences(fasta), transport)):
        held.append(caller.call_and_never_read(method, request))
        time.sleep(random.uniform(0, 1))


class Misbehavers:
    """Every 30 s a new one starts, and the last is in turn killed or frozen."""

    def __init__(self, server: Server, fasta: str, transport: Transport) -> None:
        arguments = [transport.__name__, server.addresses[transport.listener], fasta]
        self.command = [sys.executable, "-m", "stress.overload", *arguments]
        self.started: list[subprocess.Popen[bytes]] = []
        self.seconds = itertools.count()

    def tick(self) -> None:
        if next(self.seconds) % 30 == 0:
            self.stop_last()
            self.started.append(subprocess.Popen(self.command))

    def stop_last(self) -> None:
        if self.started:
            self.started[-1].send_signal(
                signal.SIGSTOP if len(self.started) % 2 else signal.SIGKILL
            )

    def close(self) -> None:
        for process in self.started:
            process.kill()
            process.wait()


def overload(model: str, fasta: str, transport: Transport) -> list[str]:
    proteins = read_sequences(fasta)
    memory: list[int] = []
    probes: list[float] = []
    kept: list[float] = []
    start = partial(serve, model, "--http", "127.0.0.1:0")
    with start() as server, start() as second, ThreadPoolExecutor(CALLERS) as callers:
        load, calm = Load(server, proteins, transport), Load(second, proteins, transport)
        others = Misbehavers(server, fasta, transport)
        health = grpc.insecure_channel(server.address).unary_unary("/grpc.health.v1.Health/Check")

        def each_second() -> None:
            others.tick()
            asked = time.perf_counter()
            assert health(b"", timeout=5) == b"\x08\x01"
            probes.append(time.perf_counter() - asked)
            memory[-1] = max(memory[-1], resident_mib(server))

        def one_round() -> None:
            memory.append(0)
            load.offer(10 * capacities[-1], callers, each_second)

        capacities = [calm.capacity()]
        try:
            one_round()  # Fills the queue.
            for _round in range(ROUNDS):
                rate = load.rate_during(one_round)
                server.process.send_signal(signal.SIGSTOP)
                capacities.append(calm.capacity())
                server.process.send_signal(signal.SIGCONT)
                kept.append(2 * rate / sum(capacities[-2:]))
        finally:
            server.process.send_signal(signal.SIGCONT)
            others.close()
        callers.shutdown()
        time.sleep(2)
        stuck = metric(server, "plume_calls_in_progress")
        cancelled = metric(server, 'plume_calls_total{code="CANCELLED"')
    share = sum(kept) / len(kept)
    print(f"{dict(load.codes)}; {cancelled:.0f} calls of {len(others.started)} bad clients ended")
    print(f"capacity {sum(capacities) / len(capacities):.0f} residues/s, of which {share:.0%} kept")
    print("  by round:", *(f"{each:.0%}" for each in kept))
    print(f"most MiB by round: {memory}; slowest of {len(probes)} probes {max(probes):.3f} s")
    checks = {
        "another code than OK and RESOURCE_EXHAUSTED": set(load.codes)
        - {"OK", "RESOURCE_EXHAUSTED"},
        "under 85% of capacity was kept": share < 0.85,
        "memory grew": memory[-1] > 1.1 * max(memory[: len(memory) // 2 + 1]),
        "calls outlived their clients": stuck > 0,
    }
    return [fault for fault, found in checks.items() if found]


if __name__ == "__main__":
    misbehave(*sys.argv[1:])
