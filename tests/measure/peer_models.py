"""Writes a model in the formats of ONNX Runtime and OpenVINO, unless an earlier run did."""

from pathlib import Path

import nncf
import onnx
import openvino
import torch
from onnxruntime import quantization
from peers import LastLayer
from torch import Tensor


def export(model: str, examples: list[Tensor], folder: Path) -> None:
    if (folder / "complete").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    graph = folder / "float32.onnx"
    any_length = [{1: torch.export.Dim.DYNAMIC}]
    torch.onnx.export(
        LastLayer(model), (examples[0],), graph, dynamic_shapes=any_length, verbose=False
    )
    quantise_for_onnxruntime(graph, folder / "int8.onnx")
    quantise_for_openvino(graph, examples, folder / "int8.xml")
    (folder / "complete").touch()


def quantise_for_onnxruntime(graph: Path, target: Path) -> None:
    exported = onnx.load(graph)
    exported.graph.ClearField("value_info")  # The quantiser's shape inference disagrees with these.
    # Seven-bit weights, which ONNX Runtime advises where there may be no VNNI.
    quantization.quantize_dynamic(
        exported,
        target,
        ["MatMul"],
        per_channel=True,
        reduce_range=True,
        use_external_data_format=True,
    )


def quantise_for_openvino(graph: Path, examples: list[Tensor], target: Path) -> None:
    quantised = nncf.quantize(
        openvino.Core().read_model(graph),
        nncf.Dataset([tokens.numpy() for tokens in examples]),
        model_type=nncf.ModelType.TRANSFORMER,
        subset_size=len(examples),
    )
    openvino.save_model(quantised, target, compress_to_fp16=False)
