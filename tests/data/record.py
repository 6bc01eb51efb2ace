"""Writes the tiny model and records what transformers and PyTorch compute, in float64.

Run it in this folder after `pip install torch transformers`.
"""

import random
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor
from transformers import AutoTokenizer, EsmConfig, EsmForMaskedLM

RELEASED = "facebook/esm2_t6_8M_UR50D"
WINDOW = 1022
# Long proteins are recorded at every 17th residue, to keep the files small.
SAMPLED = slice(None, None, 17)
UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"

Arrays = dict[str, Tensor]
tokenizer = AutoTokenizer.from_pretrained(RELEASED)


def write_tiny_model(folder: Path) -> None:
    config = EsmConfig(
        vocab_size=33,
        pad_token_id=1,
        mask_token_id=32,
        num_hidden_layers=3,
        hidden_size=48,
        num_attention_heads=4,
        intermediate_size=76,
        position_embedding_type="rotary",
        token_dropout=True,
        layer_norm_eps=1e-5,
    )
    model = EsmForMaskedLM(config)
    # A fresh model's zero biases and unit gains would hide mistakes.
    for name, tensor in model.named_parameters():
        tensor.normal_(0, 1.5 / tensor.shape[-1] ** 0.5 if tensor.dim() == 2 else 0.3)
        if "norm.weight" in name.lower() or name.endswith("norm_after.weight"):
            tensor += 1
        if ".layer.1." in name:  # One block takes the float16 path of the released models.
            tensor.copy_(tensor.half())
    for name, tensor in model.named_buffers():
        if name.endswith("inv_freq"):
            tensor.copy_(tensor.half())
    regression = model.esm.contact_head.regression.weight
    regression *= 10
    regression[0, [0, 2, 4, 5, 6, 7, 9]] = 0  # Sparse, as released, with one whole layer unused.
    model.save_pretrained(folder)


def load(name: str | Path) -> EsmForMaskedLM:
    return EsmForMaskedLM.from_pretrained(name, attn_implementation="eager").double().eval()


def run(model: EsmForMaskedLM, sequence: str) -> Arrays:
    batch = tokenizer(sequence, return_tensors="pt")
    output = model(**batch, output_hidden_states=True)
    layers = torch.cat(output.hidden_states)
    return {
        "layers": layers[:, 1:-1],
        "cls": layers[-1, 0],
        "logits": output.logits[0, 1:-1],
        "contacts": model.predict_contacts(batch["input_ids"], batch["attention_mask"])[0],
    }


def run_in_windows(model: EsmForMaskedLM, sequence: str) -> Arrays:
    length = len(sequence)
    starts = [*range(0, length - WINDOW, WINDOW // 2), length - WINDOW]
    ramp = torch.arange(1, WINDOW + 1).double()
    tapers = torch.zeros(len(starts), length).double()
    for taper, start in zip(tapers, starts, strict=True):
        taper[start : start + WINDOW] = torch.minimum(ramp, ramp.flip(0))

    sums: Arrays = {}
    for taper, start in zip(tapers, starts, strict=True):
        window = run(model, sequence[start : start + WINDOW])
        around = (start, length - start - WINDOW)
        share = taper / tapers.sum(0)
        pair_share = taper.outer(taper) / (tapers.T @ tapers)  # NaN where no window holds the pair
        parts = {
            "layers": share[:, None] * torch.nn.functional.pad(window["layers"], (0, 0, *around)),
            "cls": share.mean() * window["cls"],
            "logits": share[:, None] * torch.nn.functional.pad(window["logits"], (0, 0, *around)),
            "contacts": pair_share * torch.nn.functional.pad(window["contacts"], around * 2),
        }
        sums = {name: sums.get(name, 0) + part for name, part in parts.items()}
    return sums


def sample(arrays: Arrays) -> Arrays:
    return {
        "mean": arrays["layers"][-1].mean(0),
        "cls": arrays["cls"],
        "residues": arrays["layers"][-1, SAMPLED],
        "logits": arrays["logits"][SAMPLED],
        "contacts": arrays["contacts"][SAMPLED, SAMPLED],
    }


def case(name: str, sequence: str, arrays: Arrays) -> Arrays:
    text = torch.tensor(list(sequence.encode()), dtype=torch.uint8)
    return {f"{name}/sequence": text} | {f"{name}/{k}": v.float() for k, v in arrays.items()}


def record_long(model: EsmForMaskedLM) -> Arrays:
    long = "".join(random.choices("ACDEFGHIKLMNPQRSTVWY", k=1700))
    return (
        case("window", long, sample(run_in_windows(model, long)))
        | case("full", long, sample(run(model, long)))
        | case("truncate", long, sample(run(model, long[:WINDOW])))
    )


def record_tiny(model: EsmForMaskedLM) -> Arrays:
    sequences = {
        "single": "M",
        "masked": "KA<mask>ISQ",
        "rare": "MXBUZO<unk>KT",
        "ubiquitin": UBIQUITIN,
    }
    arrays = record_long(model)
    for name, sequence in sequences.items():
        arrays |= case(name, sequence, run(model, sequence))
    return arrays


def record_released(model: EsmForMaskedLM) -> Arrays:
    return record_long(model) | case("ubiquitin", UBIQUITIN, sample(run(model, UBIQUITIN)))


@torch.enable_grad()
def record_contact_gradients() -> Arrays:
    tokens = torch.tensor([[0, 5, 9, 32, 7, 3, 2], [0, 6, 0, 8, 4, 2, 1], [0, 2, 1, 1, 1, 1, 1]])
    present = tokens != 1
    present[0, 4] = False
    attention = torch.rand(3, 2, 3, 7, 7).double()
    attention[0, 1, 0] = 0
    weight, bias = torch.randn(6).double(), torch.randn(()).double()
    inputs = {"attention": attention, "weight": weight, "bias": bias}
    for tensor in inputs.values():
        tensor.requires_grad_()

    valid = present & (tokens > 2)
    pairs = valid[:, :, None] & valid[:, None, :]
    maps = attention.flatten(1, 2) * pairs[:, None]
    both = maps + maps.mT
    rows = both.sum(-1, keepdim=True)
    total = rows.sum(-2, keepdim=True)
    corrected = (both - rows * rows.mT / total.where(total > 0, 1)) * (total > 0)
    features = corrected.permute(0, 2, 3, 1) * pairs[..., None]
    logits = (features @ weight + bias) * pairs
    outputs = {"features": features, "logits": logits, "probabilities": logits.sigmoid() * pairs}

    upstream = {f"for_{name}": torch.randn(out.shape).double() for name, out in outputs.items()}
    torch.autograd.backward(list(outputs.values()), list(upstream.values()))
    gradients = {f"for_{name}": tensor.grad for name, tensor in inputs.items()}
    masks = {"tokens": tokens, "token_mask": present, "pair_mask": pairs}
    return inputs | outputs | upstream | gradients | masks


def save(arrays: Arrays, path: str) -> None:
    save_file({name: array.detach().contiguous() for name, array in arrays.items()}, path)


if __name__ == "__main__":
    random.seed(1)
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    write_tiny_model(Path("tiny"))
    save(record_tiny(load("tiny")), "tiny_outputs.safetensors")
    save(record_released(load(RELEASED)), "esm2_8m_outputs.safetensors")
    save(record_contact_gradients(), "contact_gradients.safetensors")
