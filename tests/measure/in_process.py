"""Prints how soon and how fast plume.Model computes, and whether it does beside other libraries.

in_process.py MODEL FASTA

Needs the wheel, torch, transformers, h5py, pyarrow, grpcio and scikit-learn. Times are compared as
in resources.py.
"""

import subprocess
import sys
import tempfile
from functools import partial

import plume
from common import PLUME, read_sequences
from resources import SCRIPT, compare

FIRST = "import sys, plume; plume.Model(sys.argv[1]).embed(sys.argv[2])"
OURS = """
import hashlib, sys, plume
model = plume.Model(sys.argv[1])
contacts = model.contacts(sys.argv[2])
print(hashlib.sha256(model.embed(sys.argv[2]).tobytes() + contacts._repr_png_()).hexdigest())
"""
NEIGHBOURS = {
    "torch": "import torch; assert (torch.ones(99, 99) @ torch.ones(99, 99)).max() == 99",
    "h5py": "import io, h5py; h5py.File(io.BytesIO(), 'w')['a'] = [1]",
    "pyarrow": "import io, pyarrow as a, pyarrow.parquet as p\n"
    "p.write_table(a.table({'a': [1]}), io.BytesIO())",
    "grpcio": "import grpc, plume.v1.plume_pb2; grpc.insecure_channel('127.0.0.1:1').close()",
    "scikit-learn": "from sklearn.cluster import KMeans; KMeans(2).fit([[0], [1], [5]])",
}


def python(code: str, *arguments: str) -> str:
    return subprocess.check_output(
        [sys.executable, "-c", code, *arguments], text=True, stderr=subprocess.DEVNULL
    )


def main(model: str, fasta: str) -> None:
    short = "".join(read_sequences(fasta))[:76]
    alone = python(OURS, model, short).split()
    for name, code in {**NEIGHBOURS, "all": "\n".join(NEIGHBOURS.values())}.items():
        orders = ([code, OURS, code], [OURS, code, OURS])
        same = all(
            set(python("\n".join(steps), model, short).split()) == set(alone) for steps in orders
        )
        print(f"the same bits before and after {name}: {same}", flush=True)

    compare(
        "start to the result for 76 residues, transformers over Plume",
        *(partial(python, code, model, short) for code in (SCRIPT, FIRST)),
    )
    with tempfile.TemporaryDirectory() as folder:
        command = [PLUME, "embed", fasta, "-m", model, "-o", f"{folder}/out.npz", "--no-journal"]
        compare(
            "loading and embedding the file, the command over plume.Model",
            partial(subprocess.run, command, check=True, capture_output=True),
            lambda: plume.Model(model, progress=False).embed(fasta),
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
