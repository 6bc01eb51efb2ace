"""Puts the built command under load and faults, prints its figures, and fails if it misbehaves.

cd tests/measure
python -m stress MODEL FASTA [overload | http | interruptions | limits | growth]...

It needs ./client/python, openpyxl and GNU time. MODEL and FASTA are for `overload`, which `http`
repeats over HTTP; the rest use the tiny models. The full disk is a small tmpfs, which takes root or
user namespaces.
"""

import sys
import tempfile
from pathlib import Path

from stress.interruptions import interruptions
from stress.overload import overload
from stress.sizes import growth, limits
from stress.transports import Grpc, Http

model, fasta, *chosen = sys.argv[1:]
parts = {
    "overload": lambda _: overload(model, fasta, Grpc),
    "http": lambda _: overload(model, fasta, Http),
    "interruptions": interruptions,
    "limits": limits,
    "growth": growth,
}
faults: list[str] = []
for name in chosen or parts:
    print(f"== {name}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        faults += parts[name](Path(folder))
sys.exit("\n".join(faults) or 0)
