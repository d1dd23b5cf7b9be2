"""Fetches the C of Arm's CMSIS-DSP (Apache-2.0), which its Python source package holds."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

VERSION = "1.10.3"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "edgesvm-benchmarks"


def cmsis_source() -> Path:
    """The folder that holds Include/, PrivateInclude/ and Source/. It is downloaded once."""
    root = CACHE / f"cmsisdsp-{VERSION}"
    if not root.is_dir():
        CACHE.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=CACHE) as folder:
            download = ["download", "--quiet", "--no-deps", "--no-binary", "cmsisdsp", "--dest", folder]
            subprocess.run([sys.executable, "-m", "pip", *download, f"cmsisdsp=={VERSION}"], check=True)
            with tarfile.open(next(Path(folder).glob("*.tar.gz"))) as archive:
                archive.extractall(folder, filter="data")
            (Path(folder) / root.name).rename(root)
    return root
