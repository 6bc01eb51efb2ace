"""Generates the messages from the checkout's proto/ as the wheel is built."""

import tempfile
from pathlib import Path
from typing import Any

from grpc_tools import protoc
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def write_messages(checkout: Path, out: str) -> None:
    proto = checkout / "proto"
    files = map(str, (proto / "plume/v1").glob("*.proto"))
    if protoc.main(["protoc", f"-I{proto}", f"--python_out={out}", f"--pyi_out={out}", *files]):
        raise RuntimeError(f"cannot compile {proto}; install from a whole checkout of Plume")
    Path(out, "plume/v1/__init__.py").touch()


class Messages(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.folder = tempfile.TemporaryDirectory()
        write_messages(Path(self.root).parents[1], self.folder.name)
        build_data["force_include"][f"{self.folder.name}/plume/v1"] = "plume/v1"
