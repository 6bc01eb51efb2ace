"""Builds the plug-in into the folder where plume-engine keeps its libraries."""

import os
import platform
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# NVIDIA's wheel with each version of cuBLASLt, and where it puts it.
CUBLAS = {
    "libcublasLt.so.12": ("nvidia-cublas-cu12", "nvidia/cublas/lib"),
    "libcublasLt.so.13": ("nvidia-cublas==13.*", "nvidia/cu13/lib"),
}


class Plugin(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.folder = tempfile.TemporaryDirectory()
        plugin = Path(self.folder.name, "libplume_cuda.so")
        # The system's libstdc++ may be older than the compiler's.
        flags = os.environ.get("NVCC_APPEND_FLAGS", "") + " -Xcompiler -static-libstdc++"
        subprocess.run(
            [Path(self.root, "build.sh"), plugin.parent],
            env={**os.environ, "NVCC_APPEND_FLAGS": flags},
            check=True,
        )
        needed = subprocess.check_output(["patchelf", "--print-needed", plugin], text=True).split()
        ((package, folder),) = (CUBLAS[name] for name in needed if "cublas" in name)
        subprocess.run(["patchelf", "--set-rpath", f"$ORIGIN/../../{folder}", plugin], check=True)

        build_data["dependencies"].append(package)
        build_data["tag"] = f"py3-none-linux_{platform.machine()}"
        build_data["pure_python"] = False
        build_data["force_include"][str(plugin)] = "plume/lib/libplume_cuda.so"
