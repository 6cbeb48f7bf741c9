"""Finds a model's converted copy in the user's cache, and makes it on first use."""

import re
import shutil
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from harness.config.hub import configure_hub
from harness.digest import digest
from harness.errors import UserError
from harness.models.local.convert import convert, read_config
from harness.models.local.source import TEXT_FILES, WEIGHTS, folder_version


def converted_folder(name: str) -> Path:
    """`name` is a folder or a hub id. Once the copy exists, the hub is never asked again."""
    source = Path(name).expanduser()
    target = user_cache_path("harness") / "models" / _cache_name(name, source)
    if target.is_dir():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # The system frees the lock when its holder dies, and the next one clears what it left.
        with FileLock(f"{target}.lock"):
            if not target.is_dir():
                _build(name, source if source.is_dir() else _download(name), target)
    except OSError as error:
        raise UserError(
            f"local/{name}: {error}. Check the model's files, and that {target.parent} is "
            "writable and has room."
        ) from error
    return target


def _cache_name(name: str, source: Path) -> str:
    version = folder_version(name) or digest(name)
    return f"{re.sub(r'[^A-Za-z0-9.-]', '_', source.name)[:60]}-{version[:12]}"


def _build(name: str, source: Path, target: Path) -> None:
    partial = Path(f"{target}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    print(f"Converting {name} into {target}. This happens once.", file=sys.stderr)
    convert(name, source, partial)
    partial.rename(target)


def _download(name: str) -> Path:
    configure_hub()
    from huggingface_hub import hf_hub_download, snapshot_download

    try:
        # The configuration comes first, so that a model that cannot run costs no download.
        read_config(name, Path(hf_hub_download(name, "config.json")).parent)
        print(f"Downloading {name} from the Hugging Face hub.", file=sys.stderr)
        return Path(snapshot_download(name, allow_patterns=[*TEXT_FILES, WEIGHTS]))
    except UserError:
        raise
    except Exception as error:  # the hub passes on the errors of whichever HTTP library it uses
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f"local/{name} is not a folder, and could not be downloaded: {cause} "
            "Check the name and the network. A gated model also needs $HF_TOKEN."
        ) from error
