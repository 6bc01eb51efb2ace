"""Records what xcube's layers compute, and scikit-learn's average precision.

Run it in this folder after installing scikit-learn and xcube at commit 7ffe3ae. Its fastai imports
torch.jit.script, which PyTorch 2.16 lacks and these layers do not use.
"""

import torch
from fastai.layers import Lambda
from safetensors.torch import save_file
from sklearn.metrics import average_precision_score
from torch import Tensor, nn
from xcube import layers
from xcube.text.models.core import LabelAttentionClassifier

TOKENS, WIDTH, LABELS, VOCABULARY, RANK = 45, 6, 9, 30, 3

Arrays = dict[str, Tensor]


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array.detach().clone() for name, array in arrays.items()}


def record_selectors() -> Arrays:
    x = torch.randint(-6, 7, (2, 7, 5)).float()  # Whole numbers, for ties.
    tall = torch.randn(520, 2)
    return under(
        "selectors",
        {
            "x": x,
            "topkmax_2": x.clone().topkmax(k=2),
            "topkmax": x.clone().topkmax(),
            "inattention_2_along_1": x.inattention(k=2, sort_dim=1),
            "inattention_1_along_last": x.inattention(k=1, sort_dim=-1),
            "sort_2": layers.split_sort(x, sp_dim=1, sort_dim=2, sp_sz=3),
            "sort_pieces": layers.split_sort(x, sp_dim=1, sort_dim=1, sp_sz=3, descending=True),
            "tall": tall,
            "tall_100": tall.inattention(k=100),
            "tall_505": tall.inattention(k=505),
            "tall_all": tall.inattention(),
        },
    )


def record_block(name: str, block: nn.Sequential, x: Tensor) -> Arrays:
    arrays = {"x": x}
    for layer in block:
        kind = "linear" if isinstance(layer, nn.Linear) else "norm"
        for part, tensor in layer.state_dict().items():
            if tensor.is_floating_point():
                arrays[f"{kind}.{part}"] = tensor.uniform_(0.2, 1.5).clone()
    arrays["eval"] = block.eval()(x)
    arrays["train"] = block.train()(x)
    for layer in block:
        if hasattr(layer, "running_var"):
            arrays |= {"mean_after": layer.running_mean, "variance_after": layer.running_var}
    return under(name, arrays)


def record_blocks() -> Arrays:
    flat, deep = torch.randn(5, 4), torch.randn(2, 4, 4)
    return (
        record_block("norm_first", layers.LinBnDrop(4, 3, act=nn.Tanh()), flat)
        | record_block("lin_first", layers.LinBnDrop(4, 3, act=nn.Tanh(), lin_first=True), flat)
        | record_block("no_norm", layers.LinBnDrop(4, 3, bn=False), flat)
        | record_block("no_linear", layers.LinBnDrop(4, ln=False, act=nn.Tanh()), flat)
        | record_block("deep", layers.LinBnDrop(4, 3), deep)
        | record_block("flat", layers.LinBnFlatDrop(4, 3), deep)
    )


def record_attention() -> Arrays:
    states, tokens = torch.randn(1, TOKENS, WIDTH), torch.randint(0, VOCABULARY, (1, TOKENS))
    mask = (torch.arange(TOKENS) >= TOKENS - 4)[None]
    model = LabelAttentionClassifier(WIDTH, LABELS)
    biased = layers.ElemWiseLin(LABELS, WIDTH, add_bias=True)
    for tensor in [*model.parameters(), *biased.parameters()]:
        tensor.normal_()
    table = torch.randn(VOCABULARY, LABELS)
    factors = {
        "token_factors": torch.randn(VOCABULARY, RANK),
        "label_factors": torch.randn(LABELS, RANK),
        "token_bias": torch.randn(VOCABULARY, 1),
        "label_bias": torch.randn(LABELS, 1),
    }
    arrays = factors | {
        "states": states,
        "tokens": tokens,
        "mask": mask,
        "table": table,
        "label_embeddings": model.pay_attn.lbs.weight,
        "boost": model.boost_attn.lin.weight,
        "bias": model.label_bias,
        "sum": layers.lincomb(states),
        "elementwise/weight": biased.lin.weight,
        "elementwise/bias": biased.bias,
        "elementwise/y": biased(model.pay_attn.lbs.weight),
    }
    for kind, scorer in (("linear", None), ("planted", layers.Planted_Attention(table))):
        if scorer:
            model.pay_attn.attn = Lambda(scorer)
        output, weights, confidence = model.pay_attn(tokens, states, mask)
        arrays |= under(kind, {"output": output, "weights": weights})
        for name, y_range in (("logits", None), ("ranged", (-1, 3))):
            model.y_range = y_range
            arrays[f"{kind}/{name}"] = model((tokens, states, mask))[0]
    arrays["planted/confidence"] = confidence

    # That commit has only a stub for this kind, so these are the formulas of the branch `plant`.
    scores = factors["token_factors"][tokens] @ factors["label_factors"].T
    scores += factors["token_bias"][tokens] + factors["label_bias"].T
    weights = scores.masked_fill(mask[..., None], 0).inattention(k=30, sort_dim=1).softmax(1)
    output = layers.lincomb(states, weights.mT)
    return arrays | under("differentiable", {"output": output, "weights": weights})


def record_metrics() -> Arrays:
    truth = torch.rand(40, 6) < 0.3
    scores = (0.3 * truth + 0.7 * torch.rand(40, 6)).round(decimals=1)
    areas = [average_precision_score(truth, scores, average=kind) for kind in ("micro", "macro")]
    return under(
        "metrics", {"truth": truth, "scores": scores, "areas": torch.tensor(areas).float()}
    )


if __name__ == "__main__":
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    recorded = record_selectors() | record_blocks() | record_attention() | record_metrics()
    save_file(
        {k: v.detach().contiguous() for k, v in recorded.items()}, "label_outputs.safetensors"
    )
