"""JSON Schemas for the three kinds of file, which give editors completion."""

import ast
import inspect
import json
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import ModelSchema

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
        "harness": HarnessSettings.model_json_schema(schema_generator=_Described),
        "probe": ProbeSettings.model_json_schema(schema_generator=_Described),
        "suite": _suite_schema(),
    }
    for name, schema in schemas.items():
        (folder / f"{name}.json").write_text(json.dumps(schema, indent=2) + "\n")


def _suite_schema() -> dict[str, Any]:
    """Checks are open to plugins, so the built-in kinds are offered and no other is refused."""
    schema = SuiteSettings.model_json_schema(schema_generator=_Described)
    keys = [*KINDS, *sorted({option for kind in KINDS.values() for option in kind.options})]
    schema["properties"]["checks"]["items"] = {"properties": {key: {} for key in keys}}
    return schema


class _Described(GenerateJsonSchema):
    """Describes each field by its docstring.

    pydantic can do that too, but only as a class is defined, which slows every command's start.
    """

    def model_schema(self, schema: ModelSchema) -> dict[str, Any]:
        described, model = super().model_schema(schema), schema["cls"]
        (definition,) = ast.parse(inspect.getsource(model)).body
        for statements in pairwise(ast.iter_child_nodes(definition)):
            match statements:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    key = model.model_fields[name].alias or name
                    described["properties"][key]["description"] = inspect.cleandoc(text)
        return described
