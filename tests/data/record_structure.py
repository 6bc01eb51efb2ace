"""Writes a tiny structure encoder and PyTorch files, and records what the esm package computes.

Run it in this folder after `pip install esm`.
"""

import argparse
from pathlib import Path

import torch
from esm.models.vqvae import StructureTokenEncoder
from safetensors.torch import save_file
from torch import Tensor

WEIGHTS = Path("tiny_structure/data/weights/esm3_structure_encoder_v0.pth")


def randomise(model: StructureTokenEncoder) -> StructureTokenEncoder:
    """A fresh model's zero biases and unit gains would hide mistakes."""
    for name, tensor in model.state_dict().items():
        linear = tensor.dim() == 2 and "embedding" not in name
        tensor.normal_(0, tensor.shape[-1] ** -0.5 if linear else 1 if tensor.dim() == 2 else 0.3)
        if name.endswith(("s_norm.weight", "ffn.0.weight")):
            tensor += 1
    model.codebook._need_init = False
    return model.eval()


def encode(
    model: StructureTokenEncoder, backbone: Tensor, numbers: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The tokens and the latents of one chain."""
    latents: list[Tensor] = []
    with model.pre_vq_proj.register_forward_hook(lambda _m, _in, out: latents.append(out)):
        index = None if numbers is None else numbers[None]
        _, tokens = model.encode(backbone[None], residue_index=index)
    return tokens[0], latents[0][0]


def random_backbone(residues: int) -> Tensor:
    steps = torch.nn.functional.normalize(torch.randn(3 * residues, 3))
    return (1.5 * steps).cumsum(0).view(residues, 3, 3) + 40


def record_encoder() -> None:
    model = randomise(StructureTokenEncoder(24, 1, v_heads=5, n_layers=2, d_out=6, n_codes=70))
    WEIGHTS.parent.mkdir(parents=True, exist_ok=True)
    torch.save(model.bfloat16().state_dict(), WEIGHTS)
    model.float()

    gaps = random_backbone(40)
    gaps[0, 0] = gaps[7] = torch.nan
    gaps[20, 2, 1] = torch.inf
    few = random_backbone(18)
    few[3:9] = torch.nan
    cases = {
        "long": (random_backbone(200), None),
        "single": (random_backbone(1), None),
        "gaps": (gaps, None),
        "few": (few, None),
        "numbered": (random_backbone(30), torch.randint(0, 5, (30,)).cumsum(0) - 20),
    }
    arrays = {}
    for name, (backbone, numbers) in cases.items():
        tokens, latents = encode(model, backbone, numbers)
        arrays[f"{name}/coordinates"] = backbone
        arrays[f"{name}/numbers"] = torch.zeros(0).long() if numbers is None else numbers
        arrays[f"{name}/tokens"] = tokens.int()
        arrays[f"{name}/latents"] = latents.contiguous()
    save_file(arrays, "structure_outputs.safetensors")


def write_torch_files(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    whole = torch.arange(24.0).view(4, 6)
    views = {
        "whole": whole,
        "transposed": whole[:2, :3].T,
        "offset": whole[3],
        "stepped": whole[1::2, ::3],
        "scalar": torch.tensor(7.0),
        "half": torch.tensor([0.5, -3]).half(),
        "brain": torch.tensor([0.5, -3]).bfloat16(),
        "parameter": torch.nn.Parameter(torch.ones(2)),
        "integers": torch.arange(3),
    }
    torch.save(views, folder / "views.pth")
    torch.save(views, folder / "protocol4.pth", pickle_protocol=4)
    torch.save({"args": argparse.Namespace()}, folder / "object.pth")
    torch.save({"model": {"w": whole}}, folder / "nested.pth")
    torch.save({"w": whole}, folder / "legacy.pth", _use_new_zipfile_serialization=False)


if __name__ == "__main__":
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    record_encoder()
    write_torch_files(Path("torch"))
