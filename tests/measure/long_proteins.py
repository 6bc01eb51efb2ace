"""Prints how far --long window agrees with --long full, as a Markdown table.

long_proteins.py MODEL FASTA
"""

import sys

import numpy as np
from common import Array, plume, strongest_pairs


def cosine(a: Array, b: Array) -> Array:
    return (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def main(model: str, fasta: str) -> None:
    def both(*command: str) -> list[dict[str, Array]]:
        return [plume(*command, fasta, "-m", model, "--long", how) for how in ("window", "full")]

    windowed, full = both("embed", "--pooling", "none")
    windowed_maps, full_maps = both("contacts")
    print(
        "| Protein | L | Cosine of means | Median cosine per residue | Top L in common "
        "| Top L of `full` in no window |\n|---|---|---|---|---|---|"
    )
    for key, rows in windowed.items():
        top = strongest_pairs(full_maps[key], 6)
        shared = len(set(top) & set(strongest_pairs(windowed_maps[key], 6))) / len(top)
        outside = np.mean([np.isnan(windowed_maps[key][pair]) for pair in top])
        print(
            f"| {key} | {len(rows):,} | {cosine(rows.mean(0), full[key].mean(0)):.3f} "
            f"| {np.median(cosine(rows, full[key])):.3f} | {shared:.0%} | {outside:.0%} |"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
