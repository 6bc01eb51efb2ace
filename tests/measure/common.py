"""What the measuring scripts share. They use the built command: ./bazelw build //client:plume"""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

PLUME = Path(__file__).resolve().parents[2] / "bazel-bin/client/plume"

Array = NDArray[np.floating]


def plume(*arguments: str) -> dict[str, Array]:
    """Runs a command and returns its arrays, in the order of the records."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "out.npz"
        run = subprocess.run([PLUME, *arguments, "-o", output], capture_output=True, text=True)
        if run.returncode != 0:
            raise SystemExit(run.stderr)
        return dict(np.load(output))


@contextmanager
def serve(model: str, *flags: str) -> Iterator[dict[str, str]]:
    """Runs a server, and gives the addresses that it reports as "Listening" and "Metrics"."""
    command = [str(PLUME), "serve", "-m", model, "--listen", "127.0.0.1:0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            addresses = {}
            for line in server.stderr or ():
                addresses[line.split()[0]] = line.split()[2]
                if "Listening" in addresses:
                    break
            yield addresses
        finally:
            server.kill()


def read_sequences(fasta: str) -> list[str]:
    sequences: list[str] = []
    for line in Path(fasta).read_text().splitlines():
        if line.startswith(">"):
            sequences.append("")
        else:
            sequences[-1] += line.strip()
    return sequences


def strongest_pairs(contacts: Array, separation: int) -> list[tuple[int, int]]:
    """The L most probable pairs, leaving out NaN."""
    i, j = np.nonzero(np.triu(np.isfinite(contacts), separation))
    best = np.argsort(-contacts[i, j], kind="stable")[: len(contacts)]
    return list(zip(i[best].tolist(), j[best].tolist(), strict=True))
