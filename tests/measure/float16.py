"""Prints the largest differences between a GPU's results and the CPU's.

float16.py MODEL FASTA
"""

import sys

import numpy as np
from common import Array, cosines, plume


def main(model: str, fasta: str) -> None:
    def both(*command: str) -> list[tuple[Array, Array]]:
        cpu, gpu = (
            plume(*command, fasta, "-m", model, "--device", device).values()
            for device in ("cpu", "cuda")
        )
        return [(a.astype(float), b.astype(float)) for a, b in zip(cpu, gpu, strict=True)]

    states = both("embed", "--pooling", "none")
    means = cosines((a.mean(0) for a, _ in states), (b.mean(0) for _, b in states))
    rows = max((np.linalg.norm(a - b, axis=1) / np.linalg.norm(a, axis=1)).max() for a, b in states)
    contacts = max(np.nanmax(abs(a - b)) for a, b in both("contacts"))
    print(f"1 - cosine {1 - min(means):.1e}, a residue {rows:.1e}, contacts {contacts:.1e}")


if __name__ == "__main__":
    main(*sys.argv[1:])
