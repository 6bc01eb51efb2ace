import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

from safetensors.numpy import load_file

ROOT = Path(__file__).resolve().parents[3]
DATA = ROOT / "tests/data"
TINY = str(DATA / "tiny")
COMMAND = ROOT / "bazel-bin/client/plume"
RECORDED = load_file(DATA / "tiny_outputs.safetensors")


def sequence(case):
    return RECORDED[f"{case}/sequence"].tobytes().decode()


@contextmanager
def serve_all(*flags, listen="127.0.0.1:0"):
    """Gives the addresses by the word before each, such as "HTTP"."""
    command = [ROOT / "bazel-bin/server/plume-server", "--model", TINY, "--listen", listen, *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            addresses = {}
            while "Listening" not in addresses:
                addresses.update([re.match(r"(\w+) on (\S+)", server.stderr.readline()).groups()])
            yield addresses
        finally:
            server.kill()


@contextmanager
def serve(*flags, **options):
    with serve_all(*flags, **options) as addresses:
        yield addresses["Listening"]
