"""Prints residues per second for Plume and its float32 peers, which take turns.

speed.py MODEL FASTA [THREADS [ROUNDS]]

Needs torch, transformers, onnx, onnxscript, onnxruntime and openvino. Plume is timed as a whole
command, loading the model and writing the file. The peers are timed warm, on the model alone.
"""

import sys
import tempfile
import time
from collections.abc import Callable

import onnxruntime
import openvino
import torch
from common import plume, read_sequences
from torch import Tensor
from transformers import AutoTokenizer, EsmModel


class LastLayer(torch.nn.Module):
    def __init__(self, model: EsmModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor) -> Tensor:
        return self.model(tokens).last_hidden_state


def load_peers(name: str, threads: int, example: Tensor) -> dict[str, Callable[[Tensor], object]]:
    torch.set_num_threads(threads)
    fused, eager = (
        EsmModel.from_pretrained(name, attn_implementation=kind, add_pooling_layer=False).eval()
        for kind in ("sdpa", "eager")
    )
    with tempfile.TemporaryDirectory() as folder:
        graph = f"{folder}/model.onnx"
        any_length = [{1: torch.export.Dim.DYNAMIC}]
        torch.onnx.export(
            LastLayer(fused).eval(), (example,), graph, dynamic_shapes=any_length, verbose=False
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(graph, options)
        compiled = openvino.compile_model(
            graph, "CPU", {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
        )
    return {
        "embeddings, transformers": fused,
        "embeddings, ONNX Runtime": lambda tokens: session.run(None, {"tokens": tokens.numpy()}),
        "embeddings, OpenVINO": lambda tokens: compiled(tokens.numpy()),
        "contacts, transformers": lambda tokens: eager.predict_contacts(tokens, (tokens >= 0) * 1),
    }


def main(name: str, fasta: str, threads: str = "2", rounds: str = "3") -> None:
    sequences = read_sequences(fasta)
    tokenizer = AutoTokenizer.from_pretrained(name)
    proteins = [tokenizer(sequence, return_tensors="pt")["input_ids"] for sequence in sequences]
    common = [fasta, "-m", name, "--threads", threads]
    contestants: dict[str, Callable[[], object]] = {
        "embeddings, Plume": lambda: plume("embed", *common),
        "contacts, Plume": lambda: plume("contacts", *common),
    }
    for label, peer in load_peers(name, int(threads), proteins[0]).items():
        peer(proteins[0])
        contestants[label] = lambda peer=peer: [peer(tokens) for tokens in proteins]

    best = dict.fromkeys(contestants, float("inf"))
    for _ in range(int(rounds)):
        for label, run in contestants.items():
            start = time.perf_counter()
            run()
            best[label] = min(best[label], time.perf_counter() - start)
    for label, seconds in sorted(best.items()):
        print(f"{label}\t{sum(map(len, sequences)) / seconds:.0f}")


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    main(*sys.argv[1:])
