"""Prints what limits Plume besides its kernels. Needs numpy and safetensors.

host.py ceiling [OTHER_PLUME]      proteins per second with a model that costs almost nothing
host.py workers MODEL FASTA [N]    N workers of one thread against N processes, and against one

The contestants take turns, and the median of the rounds counts.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import PLUME
from safetensors.numpy import load_file, save_file

TINY = Path(__file__).resolve().parents[1] / "data/tiny"
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
Command = list[str | Path]


def run_together(*commands: Command) -> tuple[float, int]:
    """The harmonic mean of the seconds that they took, and the sum of their peak memory in MiB."""
    start = time.perf_counter()
    running = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for command in commands]
    seconds, kib = [], 0
    for _ in running:
        _, status, usage = os.wait3(0)
        assert status == 0, commands
        seconds.append(time.perf_counter() - start)
        kib += usage.ru_maxrss
    return statistics.harmonic_mean(seconds), kib >> 10


def write_smallest_model(folder: Path) -> None:
    """One layer of width 16, with the tensor names of the tests' model."""
    config = json.loads((TINY / "config.json").read_text())
    sizes = {config["hidden_size"]: 16, config["intermediate_size"]: 64}
    config |= {"num_hidden_layers": 1, "num_attention_heads": 1}
    config |= {"hidden_size": 16, "intermediate_size": 64}
    (folder / "config.json").write_text(json.dumps(config))
    noise = np.random.default_rng(0)
    tensors = {
        name: noise.normal(0, 0.3, [sizes.get(n, n) for n in tensor.shape]).astype(np.float32)
        for name, tensor in load_file(TINY / "model.safetensors").items()
        if not any(part in name for part in ("layer.1.", "layer.2.", "inv_freq", "contact_head"))
    }
    save_file(tensors, folder / "model.safetensors")


def ceiling(work: Path, *others: str) -> None:
    count = 200_000
    write_smallest_model(work)
    letters = random.Random(0)
    with open(work / "in.fasta", "w") as fasta:
        for n in range(count):
            fasta.write(f">p{n}\n{''.join(letters.choices(AMINO_ACIDS, k=30))}\n")
    for flags in (["--matrix"], []):
        job: Command = ["embed", work / "in.fasta", "-m", work, "-o", work / "out.h5", *flags]
        programs = [PLUME, *others]
        rounds = [[run_together([program, *job]) for program in programs] for _ in range(3)]
        for program, runs in zip(programs, zip(*rounds, strict=True), strict=True):
            rates = sorted(round(count / seconds) for seconds, _ in runs)
            print(program, *flags, f"{rates[1]} a second, of {rates}; {runs[0][1]} MiB", flush=True)


def workers(work: Path, model: str, fasta: str, how_many: str = "2") -> None:
    count = int(how_many)
    lines = Path(fasta).read_text().splitlines()
    # Each copy gets other letters, since a repeated sequence is computed once.
    with open(work / "all.fasta", "w") as copies:
        for n in range(count):
            table = str.maketrans(AMINO_ACIDS, "".join(random.Random(n).sample(AMINO_ACIDS, 20)))
            for line in lines:
                copy = f">{n}_{line[1:]}" if line.startswith(">") else line.translate(table)
                print(copy, file=copies)

    def embed(file: str | Path, output: int, threads: int) -> Command:
        flags = ["--threads", str(threads), "--workers", str(threads)]
        return [PLUME, "embed", file, "-m", model, "-o", work / f"{output}.h5", *flags]

    shares, linear = [], []
    for _ in range(int(os.environ.get("ROUNDS", "5"))):
        apart, apart_mib = run_together(*(embed(fasta, n, 1) for n in range(count)))
        together, together_mib = run_together(embed(work / "all.fasta", 0, count))
        shares.append(apart / together)
        if count > 2:
            linear.append(run_together(embed(fasta, 0, 1))[0] / together)
    print(f"{statistics.median(shares):.1%} of {count} processes, of {np.round(shares, 3)}")
    print(f"{together_mib} MiB against their {apart_mib}")
    if linear:
        print(f"{statistics.median(linear):.1%} of linear")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        if sys.argv[1] == "ceiling":
            ceiling(Path(folder), *sys.argv[2:])
        else:
            workers(Path(folder), *sys.argv[2:])
