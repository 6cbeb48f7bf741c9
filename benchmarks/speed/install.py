"""Installs the peers on demand, each in a folder of its own outside the repository."""

import os
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "harness" / "peers"

PACKAGES = {
    "pydantic-evals": ["pydantic-evals==2.85.0", "openai==3.80.0"],
    "inspect": ["inspect-ai==0.3.299", "openai==3.80.0"],
    "promptfoo": ["promptfoo@0.126.0"],
}


def install(peer: str) -> None:
    folder, packages = CACHE / peer, PACKAGES[peer]
    receipt = folder / "installed"
    if receipt.exists() and receipt.read_text().split() == packages:
        return
    print(f"Installing {' '.join(packages)} in {folder}", file=sys.stderr)
    if peer == "promptfoo":
        _run(
            "npm",
            "install",
            "--prefix",
            folder,
            "--engine-strict",
            "--no-audit",
            "--no-fund",
            *packages,
        )
    else:
        _run(sys.executable, "-m", "venv", folder)
        _run(folder / "bin" / "python", "-m", "pip", "install", "--quiet", *packages)
    receipt.write_text(" ".join(packages))


def _run(*command: str | Path) -> None:
    subprocess.run(command, stdout=sys.stderr, check=True)
