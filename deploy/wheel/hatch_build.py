"""Adds the release archive's contents and the engine to the Python package."""

import os
import platform
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# nanobind needs more of the stable ABI than older versions have.
STABLE_ABI = sys.version_info >= (3, 12)


def python_headers(checkout: Path, scratch: Path) -> str:
    """conda-forge's, since a system's Python often comes without them."""
    version = f"3.{sys.version_info.minor}"
    (scratch / "python.yml").write_text(f"dependencies:\n  - python={version}\n")
    command = [checkout / "deploy/build/environment.sh", scratch / "python.yml"]
    return f"{subprocess.check_output(command, text=True).strip()}/include/python{version}"


def build(checkout: Path, scratch: Path) -> None:
    """Leaves the archive's folder `plume` in `scratch`, with the engine in it."""
    headers = "" if STABLE_ABI else python_headers(checkout, scratch)
    targets = ["//deploy:release", "//client/native:_native.so"]
    # The build of a clone that pip made would otherwise stay in the cache for ever.
    disposable = (
        checkout.is_relative_to(tempfile.gettempdir()) and not (checkout / "bazel-bin").exists()
    )
    bazel = checkout / "bazelw"
    try:
        subprocess.run(
            [bazel, "build", f"--repo_env=PLUME_PYTHON_HEADERS={headers}", *targets],
            cwd=checkout,
            check=True,
        )
        subprocess.run(
            [
                "tar",
                "-xzf",
                checkout / "bazel-bin/deploy/plume.tar.gz",
                "-C",
                scratch,
                "--exclude=plume-server",
            ],
            check=True,
        )
        name = "_native.abi3.so" if STABLE_ABI else "_native.so"
        shutil.copyfile(checkout / "bazel-bin/client/native/_native.so", scratch / "plume" / name)
    finally:
        if disposable:
            subprocess.run([bazel, "clean", "--expunge"], cwd=checkout, check=False)


class Engine(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if sys.platform != "linux" or version == "editable":
            raise RuntimeError(
                "plume-engine builds only on Linux, and not as an editable install; "
                "elsewhere, client/python calls a server"
            )
        self.folder = tempfile.TemporaryDirectory()
        checkout, scratch = Path(self.root), Path(self.folder.name)
        os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        build(checkout, scratch)
        runpy.run_path(str(checkout / "deploy/wheel/isolate.py"))["isolate"](scratch / "plume")
        runpy.run_path(str(checkout / "client/python/hatch_build.py"))["write_messages"](
            checkout, str(scratch)
        )

        python = f"cp3{sys.version_info.minor}"
        abi = "cp312-abi3" if STABLE_ABI else f"{python}-{python}"
        build_data["tag"] = f"{abi}-manylinux_2_28_{platform.machine()}"
        build_data["pure_python"] = False
        build_data["force_include"][str(scratch / "plume")] = "plume"
