"""The files that make up a model. This needs nothing of the `local` extra."""

from pathlib import Path

from harness.digest import digest

TEXT_FILES = (
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
)
WEIGHTS = "model*.safetensors"


def folder_version(name: str) -> str | None:
    """Changes when a folder's files are replaced, as by more fine-tuning. None for a hub id."""
    source = Path(name).expanduser()
    if not source.is_dir():
        return None
    files = sorted(path for pattern in (*TEXT_FILES, WEIGHTS) for path in source.glob(pattern))
    return digest([(f.resolve(), f.stat().st_size, f.stat().st_mtime_ns) for f in files])
