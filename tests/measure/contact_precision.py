"""Prints the long-range precision at L for chains of known structure. Needs gemmi.

contact_precision.py MODEL FILE:CHAIN... [--precision=int8] [--head=HEAD]
"""

import sys
import tempfile

import gemmi
import numpy as np
from common import Array, plume, strongest_pairs


def read_chain(path: str, chain: str) -> tuple[str, Array]:
    """The observed residues, and for each a C-beta position built from its backbone."""
    structure = gemmi.read_structure(path)
    structure.setup_entities()
    structure.remove_alternative_conformations()
    letters, positions = "", []
    for residue in structure[0][chain].get_polymer():
        letters += gemmi.find_tabulated_residue(residue.name).one_letter_code.upper().strip() or "X"
        atoms = {atom.name: np.array(atom.pos.tolist()) for atom in residue}
        n, ca, c = (atoms.get(name, np.full(3, np.nan)) for name in ("N", "CA", "C"))
        # ESM's construction: 1.522 A from CA, 1.927 rad from N, and a C-N-CA-CB torsion of -2.143.
        x = (ca - n) / np.linalg.norm(ca - n)
        z = np.cross(n - c, x) / np.linalg.norm(np.cross(n - c, x))
        sideways = np.cos(-2.143) * np.cross(z, x) + np.sin(-2.143) * z
        positions.append(ca + 1.522 * (np.sin(1.927) * sideways - np.cos(1.927) * x))
    return letters, np.array(positions)


def main(model: str, *arguments: str) -> None:
    flags = [argument for argument in arguments if argument.startswith("--")]
    names = [argument for argument in arguments if argument not in flags]
    chains = [read_chain(*name.rsplit(":", 1)) for name in names]
    with tempfile.NamedTemporaryFile("w") as fasta:
        fasta.writelines(f">{n}\n{letters}\n" for n, (letters, _) in enumerate(chains))
        fasta.flush()
        maps = plume("contacts", fasta.name, "-m", model, *flags).values()
    precisions = []
    for name, (_, positions), contacts in zip(names, chains, maps, strict=True):
        distances = np.linalg.norm(positions[:, None] - positions, axis=-1)
        pairs = strongest_pairs(np.where(np.isnan(distances), np.nan, contacts), 24)
        precisions.append(sum(distances[pair] < 8 for pair in pairs) / len(positions))
        print(f"{name}\t{precisions[-1]:.4f}")
    print(f"mean\t{np.mean(precisions):.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
