"""Checks structure tokens against the esm package, and times both. Exits with 1 if they differ.

structure_tokens.py CHECKPOINT.pth|random STRUCTURE...

`random` is an encoder of the released size with every tensor randomised. Needs esm and gemmi.
Plume is timed as a whole command, and the package warm, on the model alone.
"""

import sys
import tempfile
import time
from pathlib import Path

import gemmi
import numpy as np
import torch
from common import plume
from esm.models.vqvae import StructureTokenEncoder
from torch import Tensor

sys.path.append(str(Path(__file__).resolve().parents[1] / "data"))
from record_structure import encode, randomise

TOLERANCE = 1e-4


def read_chains(path: str) -> list[tuple[Tensor, Tensor]]:
    """The backbone and the author's numbers of each protein chain."""
    structure = gemmi.read_structure(path)
    structure.setup_entities()
    structure.remove_alternative_conformations()
    chains = []
    for chain in structure[0]:
        polymer = chain.get_polymer()
        if polymer.check_polymer_type() != gemmi.PolymerType.PeptideL:
            continue
        atoms = [residue.find_atom(name, "*") for residue in polymer for name in ("N", "CA", "C")]
        backbone = torch.tensor([atom.pos.tolist() if atom else [np.nan] * 3 for atom in atoms])
        chains.append((backbone.view(-1, 3, 3), torch.tensor([r.seqid.num for r in polymer])))
    return chains


def is_tie(codes: Tensor, latent: Tensor, first: int, second: int) -> bool:
    """Whether moving the latent within the tolerance could swap these two codes."""
    distances = (codes[[first, second]] - latent).norm(dim=1)
    return bool(distances.diff().abs() <= 2 * TOLERANCE * latent.norm())


def main(checkpoint: str, *paths: str) -> None:
    model = randomise(StructureTokenEncoder(1024, 1, 128, 2, 128, 4096))
    with tempfile.TemporaryDirectory() as folder:
        if checkpoint == "random":
            checkpoint = f"{folder}/encoder.pth"
            torch.save(model.state_dict(), checkpoint)
        model.load_state_dict(torch.load(checkpoint))
        command = ["tokenize", *paths, "-m", checkpoint, "--numbering", "author"]
        command += ["--threads", str(torch.get_num_threads())]
        chains = [chain for path in paths for chain in read_chains(path)]
        encode(model, *chains[0])

        times = [time.perf_counter()]
        tokens = np.concatenate(list(plume(*command).values()))
        times.append(time.perf_counter())
        expected = [encode(model, *chain) for chain in chains]
        times.append(time.perf_counter())
        latents = plume(*command, "--latents").values()
        times.append(time.perf_counter())

    errors = [
        float((torch.from_numpy(ours) - theirs).norm() / theirs.norm())
        for ours, (_, theirs) in zip(latents, expected, strict=True)
    ]
    their_tokens, their_latents = (torch.cat(part) for part in zip(*expected, strict=True))
    ties = [
        is_tie(model.codebook.embeddings, their_latents[i], tokens[i], int(their_tokens[i]))
        for i in np.flatnonzero(tokens != their_tokens.numpy())
    ]
    print(f"{len(chains)} chains, {len(tokens)} residues, {len(set(tokens))} different tokens")
    print(f"largest relative L2 of a chain's latents: {max(errors):.1e}")
    print(f"tokens that differ: {len(ties)}, of which {sum(ties)} are ties between two codes")
    rates = len(tokens) / np.diff(times)
    print("residues per second: Plume {:.0f}, esm {:.0f}, Plume again {:.0f}".format(*rates))
    sys.exit(max(errors) > TOLERANCE or not all(ties))


if __name__ == "__main__":
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    main(*sys.argv[1:])
