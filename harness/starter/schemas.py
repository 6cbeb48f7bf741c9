"""JSON Schemas for the three kinds of file, which give editors completion."""

import json
from pathlib import Path
from typing import Any

from harness.config.check_kinds import KINDS
from harness.config.harness import HarnessSettings
from harness.config.probe import ProbeSettings
from harness.config.suite import SuiteSettings
from harness.store.database import STORE_FOLDER, make_store_folder


def write_schemas(root: Path) -> None:
    """They are made from this version's settings, so they are kept out of git."""
    folder = root / STORE_FOLDER / "schemas"
    make_store_folder(folder.parent)
    folder.mkdir(exist_ok=True)
    schemas = {
        "harness": HarnessSettings.model_json_schema(),
        "probe": ProbeSettings.model_json_schema(),
        "suite": _suite_schema(),
    }
    for name, schema in schemas.items():
        (folder / f"{name}.json").write_text(json.dumps(schema, indent=2) + "\n")


def _suite_schema() -> dict[str, Any]:
    """Checks are open to plugins, so the built-in kinds are offered and no other is refused."""
    schema = SuiteSettings.model_json_schema()
    keys = [*KINDS, *sorted({option for kind in KINDS.values() for option in kind.options})]
    schema["properties"]["checks"]["items"] = {"properties": {key: {} for key in keys}}
    return schema
