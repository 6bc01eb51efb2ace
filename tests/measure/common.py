"""What the measuring scripts share. They use the built command: ./bazelw build //client:plume"""

import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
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


@dataclass
class Server:
    process: subprocess.Popen[str]
    addresses: dict[str, str]  # By the word before each in its log.

    @property
    def address(self) -> str:
        return self.addresses["Listening"]

    @property
    def metrics_address(self) -> str:
        return self.addresses["Metrics"]


@contextmanager
def serve(model: str, *flags: str) -> Iterator[Server]:
    any_ports = ["--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"]
    command = [str(PLUME), "serve", "-m", model, *any_ports, *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = []
            for line in process.stderr or ():
                said.append(line)
                if line.startswith("Listening"):
                    break
            else:
                raise SystemExit("".join(said))
            addresses = dict(re.findall(r"^(\w+) on (\S+)", "".join(said), re.MULTILINE))
            yield Server(process, addresses)
        finally:
            process.kill()


def read_sequences(fasta: str) -> list[str]:
    sequences: list[str] = []
    for line in Path(fasta).read_text().splitlines():
        if line.startswith(">"):
            sequences.append("")
        else:
            sequences[-1] += line.strip()
    return sequences


def cosines(first: Iterable[Array], second: Iterable[Array]) -> list[float]:
    pairs = zip(first, second, strict=True)
    return [float(a @ b / np.linalg.norm(a) / np.linalg.norm(b)) for a, b in pairs]


def strongest_pairs(contacts: Array, separation: int) -> list[tuple[int, int]]:
    """The L most probable pairs, leaving out NaN."""
    i, j = np.nonzero(np.triu(np.isfinite(contacts), separation))
    best = np.argsort(-contacts[i, j], kind="stable")[: len(contacts)]
    return list(zip(i[best].tolist(), j[best].tolist(), strict=True))
