"""Compares Plume with transformers on models of the released shapes whose every tensor is random.

families.py [NAME...]

Needs torch and transformers.
"""

import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
from common import plume
from transformers import EsmcForMaskedLM, EsmForMaskedLM, PreTrainedModel

sys.path.append(str(Path(__file__).resolve().parents[1] / "data"))
from record_families import esm_config, esmc_config, randomise, save_bin_shards, tokens_of


def shape(layers: int, width: int, wide: int) -> dict[str, int]:
    names = ("num_hidden_layers", "hidden_size", "intermediate_size", "num_attention_heads")
    return dict(zip(names, (layers, width, wide, width // 64), strict=True))


ESM1 = {
    "position_embedding_type": "absolute",
    "max_position_embeddings": 1026,
    **shape(33, 1280, 5120),
}
MODELS: dict[str, Callable[[], PreTrainedModel]] = {
    "esm1b": lambda: EsmForMaskedLM(esm_config(emb_layer_norm_before=True, **ESM1)),
    "esm1v": lambda: EsmForMaskedLM(esm_config(**ESM1)),
    "esm2-3B": lambda: EsmForMaskedLM(esm_config(**shape(36, 2560, 10240))),
    "esmc-300M": lambda: EsmcForMaskedLM(esmc_config(**shape(30, 960, 2560))),
    "esmc-600M": lambda: EsmcForMaskedLM(esmc_config(**shape(36, 1152, 3072))),
}


def compare(name: str, sequence: str, folder: Path) -> None:
    model = randomise(MODELS[name](), torch.float16)
    save_bin_shards(model, folder)
    output = model(tokens_of(sequence), output_hidden_states=True)
    del model
    (folder / "in.fasta").write_text(f">protein\n{sequence}\n")
    command = ["embed", str(folder / "in.fasta"), "-m", str(folder)]
    errors = [
        (torch.from_numpy(plume(*command, *flags)["protein"]) - theirs[0, 1:-1]).norm()
        / theirs[0, 1:-1].norm()
        for flags, theirs in (
            (["--pooling", "none"], output.hidden_states[-1]),
            (["--logits"], output.logits),
        )
    ]
    print("{}\tembeddings {:.1e}\tlogits {:.1e}".format(name, *errors), flush=True)


if __name__ == "__main__":
    random.seed(1)
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    for name in sys.argv[1:] or MODELS:
        with tempfile.TemporaryDirectory() as folder:
            compare(name, "".join(random.choices("ACDEFGHIKLMNPQRSTVWY", k=120)), Path(folder))
