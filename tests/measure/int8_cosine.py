"""Prints the lowest cosine between a protein's mean embeddings in int8 and in float32.

int8_cosine.py MODEL FASTA
"""

import sys

from common import lowest_cosine, plume


def main(model: str, fasta: str) -> None:
    exact, fast = (
        plume("embed", fasta, "-m", model, "--precision", precision).values()
        for precision in ("float32", "int8")
    )
    print(f"{lowest_cosine(exact, fast):.5f} over {len(exact)} proteins")


if __name__ == "__main__":
    main(*sys.argv[1:])
