"""Prints what threads give, what contacts and the socket cost, and how soon a first result comes.

resources.py MODEL FASTA

Needs torch, transformers and the Python client. The two sides of a ratio take turns for half a
minute, and at least five times. The median ratio counts.
"""

import re
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from functools import partial

import plume
from common import PLUME, read_sequences, serve

SCRIPT = """
import sys, torch, transformers
tokens = transformers.AutoTokenizer.from_pretrained(sys.argv[1])(sys.argv[2], return_tensors="pt")
with torch.no_grad():
    transformers.EsmModel.from_pretrained(sys.argv[1], add_pooling_layer=False)(**tokens)
"""


def seconds_for(turn: Callable[[], object]) -> float:
    start = time.perf_counter()
    turn()
    return time.perf_counter() - start


def compare(title: str, first: Callable[[], object], second: Callable[[], object]) -> None:
    times: list[tuple[float, float]] = []
    while len(times) < 5 or sum(map(sum, times)) < 30:
        times.append((seconds_for(first), seconds_for(second)))
    ratio = statistics.median(a / b for a, b in times)
    a, b = map(statistics.median, zip(*times, strict=True))
    print(f"{title}: {ratio:.3f} ({a:.3f} s and {b:.3f} s)", flush=True)


def compute_seconds(metrics: str) -> float:
    with urllib.request.urlopen(f"http://{metrics}/metrics") as page:
        return float(re.findall(r"^plume_compute_seconds_sum (\S+)", page.read().decode(), re.M)[0])


def main(model: str, fasta: str) -> None:
    sequences = read_sequences(fasta)
    single = ["".join(sequences)[:300]]
    with (
        serve(model, "--threads", "1") as one_thread,
        serve(model, "--threads", "2") as two_threads,
        plume.Client(one_thread.address) as one,
        plume.Client(two_threads.address) as two,
    ):
        for name, proteins in (("the file", sequences), ("300 residues", single)):
            turns = (partial(client.embed, proteins) for client in (one, two))
            compare(f"one thread's time over that of two, {name}", *turns)
        turns = (partial(call, sequences) for call in (two.contacts, two.embed))
        compare("contacts over embeddings", *turns)
        before = compute_seconds(two_threads.metrics_address)
        call = seconds_for(partial(two.embed, sequences))
        computing = compute_seconds(two_threads.metrics_address) - before
        print(f"a call through the socket over its computing: {call / computing:.3f}")

    run = partial(subprocess.run, check=True, capture_output=True, text=True)
    short = single[0][:76]
    compare(
        "start to the result for 76 residues, Plume over transformers",
        partial(run, [PLUME, "embed", "-", "-m", model], input=f">first\n{short}\n"),
        partial(run, [sys.executable, "-c", SCRIPT, model, short]),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
