"""Times Plume and its peers, which take turns, and writes speed.md and speed.png. See speed.sh.

All are timed warm, after one turn that does not count. Plume's time includes the socket and the
Python client.
"""

import argparse
import json
import random
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import peers
import plume
import torch
from common import PLUME, Array, cosines, read_sequences, serve
from peer_models import export
from transformers import AutoConfig, AutoTokenizer

TASKS = {"float32": "float32 embeddings", "int8": "int8 embeddings", "contacts": "float32 contacts"}
NAMES = ("Plume", "transformers", "ONNX Runtime", "OpenVINO")


@dataclass
class Figures:
    operations_per_residue: float
    peaks: list[float] = field(default_factory=list)
    # Residues per second in each round, by task and name.
    rates: dict[tuple[str, str], list[float]] = field(default_factory=lambda: defaultdict(list))
    cosines: dict[str, float] = field(default_factory=dict)

    def best(self, task: str, name: str) -> float:
        return max(self.rates[task, name], default=0)

    def fastest_peer(self, task: str) -> str:
        return max(contestants(task)[1:], key=partial(self.best, task))

    def lead(self, task: str) -> str:
        """The ratio of the best turns, and the range of the ratio within one round."""
        peer = self.fastest_peer(task)
        ratios = np.divide(self.rates[task, "Plume"], self.rates[task, peer])
        best = self.best(task, "Plume") / self.best(task, peer)
        return f"**{best:.2f}** ({ratios.min():.1f}-{ratios.max():.1f})"

    def share_of_peak(self) -> float:
        return self.best("float32", "Plume") * self.operations_per_residue / max(self.peaks)


def contestants(task: str) -> tuple[str, ...]:
    return NAMES[:2] if task == "contacts" else NAMES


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


def start_plume(task: str, model: str, sequences: list[str], running: ExitStack) -> peers.Turn:
    flags = ["--precision", "int8"] if task == "int8" else []
    server = running.enter_context(serve(model, *flags))
    client = running.enter_context(plume.Client(server.address))
    call = client.contacts if task == "contacts" else client.embed

    def turn() -> tuple[float, list[Array]]:
        start = time.perf_counter()
        outputs = call(sequences)
        return time.perf_counter() - start, outputs

    return turn


def measure(model: str, sequences: list[str], rounds: int, work: Path) -> Figures:
    tokenizer = AutoTokenizer.from_pretrained(model)
    proteins = [tokenizer(sequence, return_tensors="np")["input_ids"] for sequence in sequences]
    folder = work / Path(model).name
    export(
        model, [torch.from_numpy(tokens) for tokens in sorted(proteins, key=np.size)[:2]], folder
    )
    figures = Figures(operations_per_residue(model, sequences))
    outputs = {}
    for task in TASKS:
        with ExitStack() as running:
            turns = {"Plume": start_plume(task, model, sequences, running)}
            for name in contestants(task)[1:]:
                turns[name] = running.enter_context(
                    peers.start(name, task, model, folder, proteins)
                )
            for name, turn in turns.items():
                _, outputs[task, name] = turn()
            for _ in range(rounds):
                if task == "float32":
                    figures.peaks.append(fma_peak())
                for name, turn in turns.items():
                    time.sleep(0.3)  # The last one's threads spin for a while before they sleep.
                    rate = sum(map(len, sequences)) / turn()[0]
                    figures.rates[task, name].append(rate)
                    print(f"{model}\t{task}\t{name}\t{rate:.0f}", flush=True)
    exact = outputs["float32", "transformers"]
    figures.cosines = {name: min(cosines(outputs["int8", name], exact)) for name in NAMES}
    return figures


def write_table(results: dict[str, Figures], path: Path) -> None:
    models = results.values()
    rows = [["", *results], ["---"] * (len(results) + 1)]
    for task, title in TASKS.items():
        for name in contestants(task):
            rows.append([f"{title}, {name}", *(f"{f.best(task, name):,.0f}" for f in models)])
        rows.append(["**Plume over the fastest peer**", *(f.lead(task) for f in models)])
    rows.append(["FMA peak, GFLOP/s", *(f"{max(f.peaks) / 1e9:.0f}" for f in models)])
    rows.append(["Plume's float32 share of it", *(f"{f.share_of_peak():.0%}" for f in models)])
    for name in NAMES:
        rows.append([f"Lowest int8 cosine, {name}", *(f"{f.cosines[name]:.4f}" for f in models)])
    path.write_text("".join(f"| {' | '.join(row)} |\n" for row in rows))


def draw(results: dict[str, Figures], path: Path) -> None:
    figure, panels = plt.subplots(
        1, len(TASKS), figsize=(11, 3.4), sharey=True, layout="constrained"
    )
    for panel, (task, title) in zip(panels, TASKS.items(), strict=True):
        for i, name in enumerate(NAMES):
            shares = [f.best(task, name) / f.best(task, "Plume") for f in results.values()]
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
    parser.add_argument("--rounds", type=int, default=5)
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
    main()
