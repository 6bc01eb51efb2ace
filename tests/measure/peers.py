"""The other ways to run ESM-2 on a CPU. Each takes one protein's tokens, [1, T], unpadded."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import nncf
import onnx
import onnxruntime
import openvino
import torch
from onnxruntime import quantization
from torch import Tensor
from transformers import EsmModel

Peer = Callable[[Tensor], Any]


class LastLayer(torch.nn.Module):
    def __init__(self, model: EsmModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor) -> Tensor:
        return self.model(tokens).last_hidden_state


def export(model: LastLayer, examples: list[Tensor], folder: Path) -> None:
    """Writes the ONNX and OpenVINO models, unless an earlier run did."""
    if (folder / "complete").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    any_length = [{1: torch.export.Dim.DYNAMIC}]
    graph = folder / "float32.onnx"
    torch.onnx.export(model, (examples[0],), graph, dynamic_shapes=any_length, verbose=False)
    exported = onnx.load(graph)
    exported.graph.ClearField("value_info")  # The quantiser's shape inference disagrees with these.
    # Seven-bit weights, which ONNX Runtime advises where there is no VNNI.
    quantization.quantize_dynamic(
        exported,
        folder / "int8.onnx",
        ["MatMul"],
        per_channel=True,
        reduce_range=True,
        use_external_data_format=True,
    )
    del exported
    # OpenVINO's int8 needs calibration.
    calibration = nncf.Dataset([tokens.numpy() for tokens in examples])
    quantised = nncf.quantize(
        openvino.Core().read_model(graph),
        calibration,
        model_type=nncf.ModelType.TRANSFORMER,
        subset_size=len(examples),
    )
    openvino.save_model(quantised, folder / "int8.xml", compress_to_fp16=False)
    (folder / "complete").touch()


def load_peers(
    name: str, threads: int, examples: list[Tensor], folder: Path
) -> dict[tuple[str, str], Peer]:
    """By task and name."""
    torch.set_num_threads(threads)
    fused, eager = (
        EsmModel.from_pretrained(name, attn_implementation=kind, add_pooling_layer=False).eval()
        for kind in ("sdpa", "eager")
    )
    export(LastLayer(fused).eval(), examples, folder)
    quantised = copy.deepcopy(fused)
    torch.ao.quantization.quantize_dynamic(quantised.encoder, {torch.nn.Linear}, inplace=True)

    def in_onnxruntime(file: str) -> Peer:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(folder / file, options)
        return lambda tokens: session.run(None, {"tokens": tokens.numpy()})[0]

    def in_openvino(file: str) -> Peer:
        settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
        compiled = openvino.compile_model(folder / file, "CPU", settings)
        return lambda tokens: compiled(tokens.numpy())[0]

    return {
        ("float32", "transformers"): LastLayer(fused),
        ("float32", "ONNX Runtime"): in_onnxruntime("float32.onnx"),
        ("float32", "OpenVINO"): in_openvino("float32.onnx"),
        ("int8", "transformers"): LastLayer(quantised),
        ("int8", "ONNX Runtime"): in_onnxruntime("int8.onnx"),
        ("int8", "OpenVINO"): in_openvino("int8.xml"),
        ("contacts", "transformers"): lambda tokens: eager.predict_contacts(
            tokens, (tokens >= 0) * 1
        ),
    }
