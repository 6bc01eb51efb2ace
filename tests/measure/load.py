"""Loads servers that it starts on loopback, and prints what they did. Needs ./client/python.

load.py MODEL FASTA [throughput | latency | sigterm | replicas]...

Servers have default flags. FASTA holds distinct proteins, some hundreds for the 35M model.
"""

import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import grpc
import numpy as np
from common import PLUME, read_sequences, serve
from plume import Client

MODEL, FASTA = sys.argv[1:3]
PROTEINS = read_sequences(FASTA)
RESIDUES = sum(map(len, PROTEINS))
WORK = tempfile.TemporaryDirectory()


def start_job(name: str, *flags: str) -> subprocess.Popen[bytes]:
    command = [PLUME, "embed", FASTA, "--model", MODEL, "-o", f"{WORK.name}/{name}", *flags]
    return subprocess.Popen(command, stderr=subprocess.DEVNULL)


def offline_rate() -> float:
    start = time.perf_counter()
    assert start_job("offline.npz").wait() == 0
    return RESIDUES / (time.perf_counter() - start)


def call(client: Client, protein: str) -> tuple[str, float]:
    """The status code, and when it came."""
    try:
        client.embed([protein])
        return "OK", time.perf_counter()
    except grpc.RpcError as error:
        return error.code().name, time.perf_counter()


def seconds_for(client: Client, protein: str) -> float:
    start = time.perf_counter()
    client.embed([protein])
    return time.perf_counter() - start


def throughput() -> None:
    offline, served = [], []
    with serve(MODEL) as server, ThreadPoolExecutor(64) as callers:
        client = Client(server.address, retry_seconds=0)
        for _ in range(2):
            offline.append(offline_rate())
            start = time.perf_counter()
            list(callers.map(lambda protein: client.embed([protein]), PROTEINS))
            served.append(RESIDUES / (time.perf_counter() - start))
    print(f"64 callers: {max(served):.0f} residues/s, {max(served) / max(offline):.0%} of offline")


def latency() -> None:
    text = "".join(PROTEINS)
    with serve(MODEL) as server:
        client = Client(server.address, retry_seconds=0)
        lone = np.median([seconds_for(client, text[:1022]) for _ in range(5)])
        waits: list[float] = []
        while len(waits) < 60:
            bulk = start_job("bulk.npz", "--server", server.address)
            time.sleep(1)
            while bulk.poll() is None and len(waits) < 60:
                waits.append(seconds_for(client, text[:100]))
                time.sleep(random.uniform(0, 0.3))
            bulk.kill()
            bulk.wait()
    p95 = np.percentile(waits, 95)
    print(f"small calls under a bulk job: p95 {p95:.2f} s, {p95 / lone:.2f} x a lone {lone:.2f} s")


def sigterm() -> None:
    with serve(MODEL) as server, ThreadPoolExecutor(64) as callers:
        client = Client(server.address, retry_seconds=0)
        calls = [callers.submit(call, client, protein) for protein in PROTEINS[:48]]
        time.sleep(1)
        server.process.terminate()
        signalled = time.perf_counter()
        late = [call(client, "MKT")[0] for _ in range(3) if not time.sleep(0.2)]
        ended = [future.result() for future in calls]
        print(
            f"SIGTERM: earlier calls {dict(Counter(code for code, _ in ended))}, "
            f"{sum(when > signalled for _, when in ended)} of them ended after it; "
            f"later calls {dict(Counter(late))}; exit status {server.process.wait()}"
        )


def replicas() -> None:
    seconds = RESIDUES / offline_rate()
    with ExitStack() as stack:
        servers = [stack.enter_context(serve(MODEL)) for _ in range(3)]
        job = start_job("replicas.npz", "--server", ",".join(each.address for each in servers))
        time.sleep(seconds / 3)
        assert job.poll() is None
        servers[1].process.kill()
        status = job.wait()
    one, three = (Path(WORK.name, name).read_bytes() for name in ("offline.npz", "replicas.npz"))
    print(f"one of three replicas killed: exit status {status}, identical file: {one == three}")


if __name__ == "__main__":
    tests = {test.__name__: test for test in (throughput, latency, sigterm, replicas)}
    for name in sys.argv[3:] or tests:
        tests[name]()
