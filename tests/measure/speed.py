"""Times Plume and its peers, which take turns, and writes speed.md and speed.png. See speed.sh.

All are timed warm, on a loaded model. Plume's time includes the socket and the Python client.
"""

import argparse
import json
import os
import random
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import plume
import torch
from common import PLUME, read_sequences, serve
from peers import load_peers
from transformers import AutoConfig, AutoTokenizer

TASKS = {"float32": "float32 embeddings", "int8": "int8 embeddings", "contacts": "float32 contacts"}
NAMES = ("Plume", "transformers", "ONNX Runtime", "OpenVINO")

# "task name" -> residues per second, and some further figures.
Figures = dict[str, float]


def random_proteins(count: int) -> list[str]:
    """Speed depends on the lengths alone, which are about those of a bacterium's proteins."""
    lengths = np.linspace(60, 560, count).astype(int)
    return ["".join(random.choices("ACDEFGHIKLMNPQRSTVWY", k=length)) for length in lengths]


def fma_peak() -> float:
    command = [str(PLUME.parents[1] / "tests/benchmarks/kernels"), "--benchmark_filter=Peak"]
    report = subprocess.check_output([*command, "--benchmark_format=json"])
    return float(json.loads(report)["benchmarks"][0]["operations"])


def operations_per_residue(model: str, sequences: list[str]) -> float:
    config = AutoConfig.from_pretrained(model)
    tokens = np.array([len(sequence) + 2 for sequence in sequences])
    per_layer = 24 * config.hidden_size**2 * tokens + 4 * config.hidden_size * tokens**2
    return float(config.num_hidden_layers * per_layer.sum() / (tokens - 2).sum())


def lowest_cosine(first: list[Any], second: list[Any]) -> float:
    means = [
        [np.asarray(x)[0, 1:-1].mean(0) if x.ndim == 3 else x for x in side]
        for side in (first, second)
    ]
    return float(torch.cosine_similarity(*(torch.tensor(np.stack(side)) for side in means)).min())


def measure(model: str, sequences: list[str], rounds: int, work: Path) -> Figures:
    tokenizer = AutoTokenizer.from_pretrained(model)
    proteins = [tokenizer(sequence, return_tensors="pt")["input_ids"] for sequence in sequences]
    shortest = sorted(proteins, key=torch.numel)[:2]
    peers = load_peers(model, len(os.sched_getaffinity(0)), shortest, work / Path(model).name)
    with serve(model) as first, serve(model, "--precision", "int8") as second:
        exact, fast = plume.Client(first["Listening"]), plume.Client(second["Listening"])
        ours = {"float32": exact.embed, "int8": fast.embed, "contacts": exact.contacts}
        turns: dict[str, Callable[[], list[Any]]] = {}
        for (task, name), peer in peers.items():
            peer(shortest[0])
            turns.setdefault(f"{task} Plume", partial(ours[task], sequences))
            turns[f"{task} {name}"] = partial(lambda run: list(map(run, proteins)), peer)

        figures: Figures = {}
        for _ in range(rounds):
            figures["peak"] = max(figures.get("peak", 0), fma_peak())
            outputs = {}
            for label, turn in turns.items():
                start = time.perf_counter()
                outputs[label] = turn()
                rate = sum(map(len, sequences)) / (time.perf_counter() - start)
                figures[label] = max(figures.get(label, 0), rate)
                print(f"{model}\t{label}\t{rate:.0f}", flush=True)
    for name in NAMES:
        figures[f"cosine {name}"] = lowest_cosine(
            outputs[f"int8 {name}"], outputs["float32 transformers"]
        )
    figures["operations"] = figures["float32 Plume"] * operations_per_residue(model, sequences)
    return figures


def lead(figures: Figures, task: str) -> float:
    return figures[f"{task} Plume"] / max(figures.get(f"{task} {name}", 0) for name in NAMES[1:])


def write_table(results: dict[str, Figures], path: Path) -> None:
    rows = [["", *results], ["---"] * (len(results) + 1)]

    def add(title: str, cell: Callable[[Figures], str]) -> None:
        rows.append([title, *map(cell, results.values())])

    for task, title in TASKS.items():
        for name in NAMES[: 2 if task == "contacts" else None]:
            add(f"{title}, {name}", partial(lambda key, f: f"{f[key]:,.0f}", f"{task} {name}"))
        add("**Plume over the fastest peer**", partial(lambda t, f: f"**{lead(f, t):.2f}**", task))
    add("FMA peak, GFLOP/s", lambda f: f"{f['peak'] / 1e9:.0f}")
    add("Plume's float32 share of it", lambda f: f"{f['operations'] / f['peak']:.0%}")
    for name in NAMES:
        add(
            f"Lowest int8 cosine, {name}", partial(lambda key, f: f"{f[key]:.4f}", f"cosine {name}")
        )
    path.write_text("".join(f"| {' | '.join(row)} |\n" for row in rows))


def draw(results: dict[str, Figures], path: Path) -> None:
    figure, panels = plt.subplots(
        1, len(TASKS), figsize=(11, 3.4), sharey=True, layout="constrained"
    )
    for panel, (task, title) in zip(panels, TASKS.items(), strict=True):
        for i, name in enumerate(NAMES):
            shares = [f.get(f"{task} {name}", 0) / f[f"{task} Plume"] for f in results.values()]
            panel.bar(np.arange(len(results)) + 0.2 * (i - 1.5), shares, 0.2, label=name)
        panel.set(title=title, xticks=range(len(results)), xticklabels=list(results))
    panels[0].set_ylabel("Speed relative to Plume")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(NAMES)
    )
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", metavar="MODEL[=FASTA]")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--work", type=Path, required=True, help="where the peers' models are kept")
    parser.add_argument("--out", type=Path, default=Path())
    arguments = parser.parse_args()
    results = {}
    for case in arguments.cases:
        model, _, fasta = case.partition("=")
        sequences = read_sequences(fasta) if fasta else random_proteins(8)
        size = Path(model).name.removesuffix("_UR50D").split("_")[-1]
        results[size] = measure(model, sequences, arguments.rounds, arguments.work)
        write_table(results, arguments.out / "speed.md")
        draw(results, arguments.out / "speed.png")
    print((arguments.out / "speed.md").read_text())


if __name__ == "__main__":
    random.seed(1)
    torch.set_grad_enabled(False)
    main()
