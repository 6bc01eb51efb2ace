"""Prints how Plume uses threads and the socket, and how soon it gives its first result.

resources.py MODEL FASTA

Needs torch, transformers and the Python client. Each time is the best of three turns.
"""

import re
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


def best_seconds(*turns: Callable[[], object]) -> list[float]:
    best = [float("inf")] * len(turns)
    for _ in range(3):
        for i, turn in enumerate(turns):
            start = time.perf_counter()
            turn()
            best[i] = min(best[i], time.perf_counter() - start)
    return best


def compute_seconds(metrics: str) -> float:
    with urllib.request.urlopen(f"http://{metrics}/metrics") as page:
        return float(re.findall(r"^plume_compute_seconds_sum (\S+)", page.read().decode(), re.M)[0])


def main(model: str, fasta: str) -> None:
    sequences = read_sequences(fasta)
    single = ["".join(sequences)[:300]]
    with (
        serve(model, "--threads", "1") as one,
        serve(model, "--threads", "2", "--metrics-listen", "127.0.0.1:0") as two,
        plume.Client(one["Listening"]) as slow,
        plume.Client(two["Listening"]) as fast,
    ):
        for name, proteins in (("the file", sequences), ("300 residues", single)):
            alone, both = best_seconds(partial(slow.embed, proteins), partial(fast.embed, proteins))
            print(f"two threads over one, {name}: {alone / both:.2f}")
        before, start = compute_seconds(two["Metrics"]), time.perf_counter()
        fast.embed(sequences)
        share = (time.perf_counter() - start) / (compute_seconds(two["Metrics"]) - before)
        print(f"a call through the socket over its computing: {share:.3f}")

    run = partial(subprocess.run, check=True, capture_output=True, text=True)
    ours, theirs = best_seconds(
        partial(run, [PLUME, "embed", "-", "-m", model], input=f">first\n{single[0][:76]}\n"),
        partial(run, [sys.executable, "-c", SCRIPT, model, single[0][:76]]),
    )
    print(f"start to the result for 76 residues: Plume {ours:.2f} s, transformers {theirs:.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
