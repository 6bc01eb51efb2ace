"""Writes a tiny model of each further family and file layout, and records its outputs.

Run it in this folder after `pip install torch transformers` and `pip install --no-deps esm`.
"""

import json
from pathlib import Path
from typing import Any, TypeVar

import torch
import transformers
from safetensors.torch import save_file
from torch import Tensor, nn

SEQUENCE = "MKTAYIAKQR<mask>ISFVKSHFSRQLEERLGLIEVQAP"
LEARNED = {"position_embedding_type": "absolute", "max_position_embeddings": 64}

Arrays = dict[str, Tensor]
Model = TypeVar("Model", bound=nn.Module)


def randomise(model: Model, stored: torch.dtype = torch.bfloat16) -> Model:
    """A fresh model's zero biases and unit gains would hide mistakes."""
    for tensor in model.parameters():
        tensor.normal_(0, tensor.shape[-1] ** -0.5 if tensor.dim() == 2 else 0.2)
    for module in model.modules():
        if isinstance(module, nn.LayerNorm):
            module.weight += 1
    for tensor in model.state_dict().values():
        tensor.copy_(tensor.to(stored))
    return model.eval()


def esm_config(**fields: Any) -> transformers.EsmConfig:
    tiny = {
        "num_hidden_layers": 2,
        "hidden_size": 16,
        "num_attention_heads": 2,
        "intermediate_size": 20,
    }
    tokens = {"vocab_size": 33, "pad_token_id": 1, "mask_token_id": 32, "token_dropout": True}
    rest = {"layer_norm_eps": 1e-5, "position_embedding_type": "rotary"}
    return transformers.EsmConfig(**tiny | tokens | rest | fields)


def esmc_config(**fields: Any) -> transformers.EsmcConfig:
    tiny = {
        "num_hidden_layers": 2,
        "hidden_size": 16,
        "num_attention_heads": 2,
        "intermediate_size": 20,
    }
    return transformers.EsmcConfig(**tiny | fields)


def save_bin_shards(model: transformers.PreTrainedModel, folder: Path) -> None:
    """As transformers 4 did. A block's tensors alternate between the two files."""
    model.config.architectures = [type(model).__name__]
    model.config.save_pretrained(folder)
    tensors = model.state_dict()
    shards = {name: f"pytorch_model-0000{i % 2 + 1}-of-00002.bin" for i, name in enumerate(tensors)}
    for shard in set(shards.values()):
        torch.save({k: v for k, v in tensors.items() if shards[k] == shard}, folder / shard)
    (folder / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": shards}))


def tokens_of(sequence: str) -> Tensor:
    tokenizer = transformers.AutoTokenizer.from_pretrained("facebook/esm2_t6_8M_UR50D")
    return tokenizer(sequence, return_tensors="pt")["input_ids"]


def record_transformers(name: str, model: transformers.PreTrainedModel) -> Arrays:
    stored = torch.float16 if name == "esm1b" else torch.bfloat16
    output = randomise(model, stored).double()(tokens_of(SEQUENCE), output_hidden_states=True)
    if name == "esm1b":
        save_bin_shards(model.to(stored), Path("tiny_families", name))
    else:
        shard = "6KB" if name == "esm1v" else "1GB"
        model.to(stored).save_pretrained(Path("tiny_families", name), max_shard_size=shard)
    logits = output.logits[0] if output.logits.dim() == 2 else output.logits[0, 1:-1]
    return {f"{name}/states": output.hidden_states[-1][0, 1:-1], f"{name}/logits": logits}


def record_first_esmc() -> Arrays:
    from esm.models.esmc import ESMC

    model = randomise(ESMC(16, n_heads=2, n_layers=2, tokenizer=None, use_flash_attn=False))
    tokens = tokens_of(SEQUENCE)
    output = model(tokens, sequence_id=torch.ones_like(tokens).bool())
    folder = Path("tiny_families/esmc_2024")
    folder.mkdir(exist_ok=True)
    torch.save(model.bfloat16().state_dict(), folder / "esmc.pth")
    (folder / "config.json").write_text(json.dumps({"d_model": 16, "n_heads": 2, "n_layers": 2}))
    states, logits = output.embeddings[0, 1:-1], output.sequence_logits[0, 1:-1]
    return {"esmc_2024/states": states, "esmc_2024/logits": logits}


def record_variants() -> Arrays:
    """The log probabilities that fair-esm's two methods use, at each residue."""
    model = transformers.EsmForMaskedLM.from_pretrained("tiny").double().eval()
    tokens = tokens_of("MKTAYIAKQR")
    masked = tokens.repeat(10, 1)
    masked[range(10), range(1, 11)] = 32
    return {
        "variants/masked": model(masked).logits[range(10), range(1, 11)].log_softmax(-1),
        "variants/wild_type": model(tokens).logits[0, 1:-1].log_softmax(-1),
    }


if __name__ == "__main__":
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    places = {"id2label": {0: "inside", 1: "membrane", 2: "outside"}}
    several = {"num_labels": 3, "problem_type": "multi_label_classification"}
    models = {
        "esm1b": transformers.EsmForMaskedLM(esm_config(emb_layer_norm_before=True, **LEARNED)),
        "esm1v": transformers.EsmForMaskedLM(esm_config(**LEARNED)),
        "esmc": transformers.EsmcForMaskedLM(esmc_config()),
        "esm_sequence": transformers.EsmForSequenceClassification(esm_config(**places)),
        "esm_token": transformers.EsmForTokenClassification(esm_config(**places)),
        "esmc_sequence": transformers.EsmcForSequenceClassification(esmc_config(**several)),
        "esmc_token": transformers.EsmcForTokenClassification(esmc_config(num_labels=1)),
    }
    arrays: Arrays = {}
    for name, model in models.items():
        arrays |= record_transformers(name, model)
    arrays |= record_first_esmc() | record_variants()
    floats = {name: array.float().contiguous() for name, array in arrays.items()}
    text = torch.tensor(list(SEQUENCE.encode()), dtype=torch.uint8)
    save_file(floats | {"sequence": text}, "family_outputs.safetensors")
