"""Builds the Go library into the wheel."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LibraryBuildHook(BuildHookInterface):  # type: ignore[type-arg]
    """Compiles cmd/libsurfer, which needs Go and a C compiler."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if shutil.which("go") is None:
            raise RuntimeError("building surfer needs Go 1.27 or later on the PATH")
        self.output_directory = tempfile.TemporaryDirectory()
        directory = Path(self.root, "src", "surfer") if version == "editable" else Path(self.output_directory.name)
        library = directory / "libsurfer.so"  # ctypes loads it under this name on every system
        command = ["go", "build", "-buildmode=c-shared", "-ldflags=-s -w", "-o", str(library), "./cmd/libsurfer"]
        subprocess.run(command, cwd=Path(self.root).parent, env=os.environ | {"CGO_ENABLED": "1"}, check=True)
        if version != "editable":
            build_data["force_include"][str(library)] = "surfer/libsurfer.so"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.output_directory.cleanup()
