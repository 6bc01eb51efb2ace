"""The other ways to run ESM-2 on a CPU. Each takes one protein's tokens, [1, T], unpadded."""

import ctypes
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import openvino
import torch
from common import Array
from torch import Tensor
from transformers import EsmModel

THREADS = len(os.sched_getaffinity(0))

Peer = Callable[[Tensor], Any]
# Computes all proteins. Gives the seconds that it took, and the means of their results.
Turn = Callable[[], tuple[float, list[Array]]]


def load_encoder(model: str, attention: str) -> EsmModel:
    torch.set_num_threads(THREADS)
    torch.set_grad_enabled(False)
    return EsmModel.from_pretrained(model, attn_implementation=attention, add_pooling_layer=False)


class LastLayer(torch.nn.Module):
    def __init__(self, model: str) -> None:
        super().__init__()
        self.model = load_encoder(model, "sdpa")
        self.eval()

    def forward(self, tokens: Tensor) -> Tensor:
        return self.model(tokens).last_hidden_state


def in_transformers(task: str, model: str) -> Peer:
    if task == "contacts":
        eager = load_encoder(model, "eager")
        return lambda tokens: eager.predict_contacts(tokens, torch.ones_like(tokens))
    peer = LastLayer(model)
    if task == "int8":
        torch.ao.quantization.quantize_dynamic(peer.model.encoder, {torch.nn.Linear}, inplace=True)
    return peer


def in_onnxruntime(task: str, folder: Path) -> Peer:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(folder / f"{task}.onnx", options)
    return lambda tokens: session.run(None, {"tokens": tokens.numpy()})[0]


def in_openvino(task: str, folder: Path) -> Peer:
    settings = {"INFERENCE_NUM_THREADS": THREADS, "INFERENCE_PRECISION_HINT": "f32"}
    file = "int8.xml" if task == "int8" else "float32.onnx"
    compiled = openvino.compile_model(folder / file, "CPU", settings)
    return lambda tokens: compiled(tokens.numpy())[0]


def keep_freed_memory() -> None:
    """By default glibc hands each large tensor's pages back to the system. In a virtual machine,
    getting them again can take transformers longer than computing its contacts."""
    trim_threshold, most_mappings = -1, -4  # From malloc.h.
    ctypes.CDLL(None).mallopt(trim_threshold, -1)
    ctypes.CDLL(None).mallopt(most_mappings, 0)


@cache
def load(name: str, task: str, model: str, folder: Path) -> Peer:
    keep_freed_memory()
    if name == "transformers":
        return in_transformers(task, model)
    return {"ONNX Runtime": in_onnxruntime, "OpenVINO": in_openvino}[name](task, folder)


def take_turn(proteins: list[Array], *identity: Any) -> tuple[float, list[Array]]:
    peer = load(*identity)
    start = time.perf_counter()
    outputs = [peer(torch.from_numpy(tokens)) for tokens in proteins]
    seconds = time.perf_counter() - start
    return seconds, [np.asarray(states)[0, 1:-1].mean(0) for states in outputs]


@contextmanager
def start(name: str, task: str, model: str, folder: Path, proteins: list[Array]) -> Iterator[Turn]:
    """Runs a peer in a process of its own, since their thread pools slow each other."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        yield lambda: process.submit(take_turn, proteins, name, task, model, folder).result()
