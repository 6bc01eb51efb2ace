"""Seeded inputs of any size, and a way to run the command on them."""

import os
import random
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from common import PLUME

DATA = Path(__file__).resolve().parents[2] / "data"
TINY = f"-m {DATA / 'tiny'}"
TINY_STRUCTURE = f"-m {DATA / 'tiny_structure'}"
LETTERS = "ACDEFGHIKLMNPQRSTVWY"


def protein(length: int, seed: int) -> str:
    return "".join(random.Random(seed).choices(LETTERS, k=length))


def fasta(records: int, length: int) -> str:
    return "".join(f">p{i}\n{protein(length, i)}\n" for i in range(records))


def label_table(rows: int, tested: int) -> str:
    lines = (
        f"p{i},{protein(40, i)},a{i % 3};b{i % 5},{'test' if i < tested else 'train'}\n"
        for i in range(rows)
    )
    return "id,sequence,labels,split\n" + "".join(lines)


def variants(rows: int, wild_type: str) -> list[str]:
    sites = (i % len(wild_type) for i in range(rows))
    return [f"{wild_type[site]}{site + 1}{LETTERS[i % 19]}" for i, site in enumerate(sites)]


def atoms(residues: int) -> Iterator[tuple[str, str, str, int, float, float, float]]:
    """Chains of up to 9,000 residues, folded back and forth so that they have contacts."""
    for i in range(residues):
        row, step = divmod(i, 12)
        along = 3.8 * (11 - step if row % 2 else step)
        residue = random.Random(i).choice(["ALA", "GLY", "TRP", "LYS"])
        for name, shift, bend in (("N", -1.2, 0.6), ("CA", 0, 0), ("C", 1.2, 0.6)):
            place = along + shift, 5.0 * (row % 40) + bend, 9.0 * (row // 40)
            yield name, residue, chr(ord("A") + i // 9000), i % 9000 + 1, *place


def pdb(residues: int) -> str:
    line = "ATOM      1  {:<4}{} {}{:4}    {:8.3f}{:8.3f}{:8.3f}\n"
    return "".join(line.format(*atom) for atom in atoms(residues))


def mmcif(residues: int) -> str:
    columns = "label_atom_id label_comp_id label_asym_id label_seq_id Cartn_x Cartn_y Cartn_z"
    titles = "".join(f"_atom_site.{column}\n" for column in columns.split())
    rows = "".join(" ".join(map(str, atom)) + "\n" for atom in atoms(residues))
    return "data_x\nloop_\n" + titles + rows


def start(command: str, folder: Path) -> subprocess.Popen[bytes]:
    """A shell command, which has `plume` on its path."""
    with (folder.parent / f"{folder.name}.said").open("w") as said:
        return subprocess.Popen(
            ["bash", "-c", command],
            cwd=folder,
            env=os.environ | {"PATH": f"{PLUME.parent}:{os.environ['PATH']}"},
            stdout=subprocess.DEVNULL,
            stderr=said,
        )


@dataclass
class Ended:
    status: int
    said: str
    seconds: float
    mib: float


def run(command: str, folder: Path) -> Ended:
    # GNU time, since a child of this process would inherit its peak.
    peak = folder.parent / f"{folder.name}.peak"
    began = time.perf_counter()
    timed = command.replace("plume ", f"/usr/bin/time -f %M -o {peak} plume ", 1)
    status = start(timed, folder).wait()
    seconds = time.perf_counter() - began
    said = (folder.parent / f"{folder.name}.said").read_text(errors="replace")
    return Ended(status, said, seconds, int(peak.read_text().split()[-1]) / 1024)
