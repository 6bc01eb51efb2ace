"""Prints Plume's worst difference from transformers in float64. Needs torch and transformers.

accuracy.py MODEL FASTA
"""

import sys

import numpy as np
import torch
from common import plume, read_sequences
from transformers import AutoTokenizer, EsmForMaskedLM
from transformers.models.esm.modeling_esm import average_product_correct, symmetrize


def main(name: str, fasta: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = EsmForMaskedLM.from_pretrained(name, attn_implementation="eager").double().eval()
    head = model.esm.contact_head
    weights = head.regression.weight.view(model.config.num_hidden_layers, -1)
    results = zip(
        read_sequences(fasta),
        plume("embed", fasta, "-m", name, "--pooling", "none").values(),
        plume("embed", fasta, "-m", name, "--logits").values(),
        plume("contacts", fasta, "-m", name).values(),
        strict=True,
    )
    errors = []
    for sequence, embeddings, logits, contacts in results:
        output = model.esm(**tokenizer(sequence, return_tensors="pt"), output_attentions=True)
        states = output.last_hidden_state[0, 1:-1]
        # The model's own contact head, a layer at a time: all at once would not fit in memory.
        total = head.regression.bias
        for maps, layer_weights in zip(output.attentions, weights, strict=True):
            features = average_product_correct(symmetrize(maps[0, :, 1:-1, 1:-1]))
            total = total + features.permute(1, 2, 0) @ layer_weights
        errors.append(
            [
                np.linalg.norm(ours - theirs.numpy()) / np.linalg.norm(theirs.numpy())
                for ours, theirs in [(embeddings, states), (logits, model.lm_head(states))]
            ]
            + [np.abs(contacts - total.sigmoid().numpy()).max()]
        )
    print("embeddings {:.1e}, logits {:.1e}, contacts {:.1e}".format(*np.max(errors, axis=0)))


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    main(*sys.argv[1:])
