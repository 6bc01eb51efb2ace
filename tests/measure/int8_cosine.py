"""Prints how close proteins' mean embeddings in int8 are to those in float32.

int8_cosine.py MODEL FASTA
"""

import sys
from statistics import median

from common import cosines, plume


def main(model: str, fasta: str) -> None:
    exact, fast = (
        plume("embed", fasta, "-m", model, "--precision", precision).values()
        for precision in ("float32", "int8")
    )
    found = cosines(exact, fast)
    below = sum(cosine < 0.999 for cosine in found)
    print(f"median {median(found):.5f}, lowest {min(found):.5f}, {below} of {len(found)} < 0.999")


if __name__ == "__main__":
    main(*sys.argv[1:])
