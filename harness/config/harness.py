"""harness.yaml: what is under test."""

import posixpath
from collections import Counter
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from harness.config.base import Settings

HARNESS_FILE = "harness.yaml"
HOSTS = ("dsh", "claude-code", "codex")
PROGRAMS = ("command", "python")

# A candidate may edit `params`, so nothing here may say where a request or a key goes.
SAMPLING_PARAMS: dict[str, Any] = {
    "frequency_penalty": float,
    "logit_bias": dict,
    "max_completion_tokens": int,
    "max_tokens": int,
    "min_p": float,
    "parallel_tool_calls": bool,
    "presence_penalty": float,
    "reasoning_effort": str,
    "repetition_penalty": float,
    "response_format": dict,
    "seed": int,
    "stop": str | list[str],
    "temperature": int | float,
    "thinking": dict,
    "tool_choice": str | dict[str, Any],
    "top_k": int,
    "top_p": float,
    "verbosity": str,
}


def _inside_project(path: str) -> str:
    clean = posixpath.normpath(path.replace("\\", "/"))
    if clean.startswith(("/", "~")) or clean.split("/")[0] == "..":
        raise ValueError(f"{path} lies outside the project; give a path below {HARNESS_FILE}")
    return clean


ProjectPath = Annotated[str, AfterValidator(_inside_project)]


def typed_params(params: dict[str, Any]) -> dict[str, Any]:
    return {name: _typed(name, value) for name, value in params.items() if value is not None}


def _typed(name: str, value: object) -> object:
    try:
        return TypeAdapter(SAMPLING_PARAMS[name]).validate_python(value)
    except ValidationError as error:
        raise ValueError(f"`{name}` is {value!r:.40}. {error.errors()[-1]['msg']}") from None


class AgentSettings(Settings):
    kind: str = "chat"
    """chat, tools, command, python, dsh, claude-code, codex, or the name of a plugin's agent."""
    model: str | None = None
    """A litellm name such as openai/gpt-5-mini, or local/<hub id> for the embedded model."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Sampling parameters only: never a URL, a header or a key."""
    run: list[str] | None = Field(default=None, examples=[["sh", "{harness}/agent.sh"]])
    """For `command`: the program and its arguments. {harness} names the arm's files."""
    call: str | None = Field(default=None, pattern=r"^[\w.]+:[\w.]+$", examples=["module:function"])
    """For `python`: module:function."""
    python: str | None = None
    """For `python`: the interpreter, such as .venv/bin/python."""
    patches: list[ProjectPath] = Field(default_factory=list)
    """For `dsh`: cordis patch files."""
    max_steps: int = Field(default=50, ge=1)
    """For `tools` and hosts: the most model calls in one trial."""

    @field_validator("params")
    @classmethod
    def _only_sampling(cls, params: dict[str, Any]) -> dict[str, Any]:
        if unknown := sorted(params.keys() - SAMPLING_PARAMS.keys()):
            raise ValueError(
                f"{', '.join(unknown)} is not a sampling parameter. URLs and keys go under "
                f"`endpoints` in probe.yaml. Allowed here: {', '.join(sorted(SAMPLING_PARAMS))}"
            )
        return typed_params(params)

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        needs = {"chat": "model", "tools": "model", "command": "run", "python": "call"}
        if (key := needs.get(self.kind)) and not getattr(self, key):
            raise ValueError(f"a `{self.kind}` agent needs `{key}`; add it under `agent`")
        owners = {"run": "command", "call": "python", "python": "python", "patches": "dsh"}
        for key, kind in owners.items():
            if getattr(self, key) and self.kind != kind:
                raise ValueError(f"`{key}` is for `kind: {kind}`; remove it or change the kind")
        return self


class PromptRow(Settings):
    id: str
    text: str | None = None
    file: ProjectPath | None = None
    disabled: bool = False

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.text is None) == (self.file is None):
            raise ValueError(f"prompt row `{self.id}` needs either `text` or `file`")
        return self


class HarnessSettings(Settings):
    """The harness as diffable data. A candidate may change it and every file that it names."""

    agent: AgentSettings
    prompt: list[PromptRow] = Field(default_factory=list)
    """Ordered rows, joined into the system prompt."""
    skills: list[ProjectPath] = Field(default_factory=list)
    """Folders that hold <name>/SKILL.md."""
    tools: dict[str, bool] = Field(default_factory=dict)
    """Tools to turn on or off."""
    files: list[ProjectPath] = Field(default_factory=list)
    """Files and folders that are copied into every trial's workspace."""

    @field_validator("prompt")
    @classmethod
    def _ids_differ(cls, rows: list[PromptRow]) -> list[PromptRow]:
        for row_id, count in Counter(row.id for row in rows).items():
            if count > 1:
                raise ValueError(f"{count} prompt rows have the id `{row_id}`; rename one")
        return rows

    @property
    def named_paths(self) -> list[str]:
        prompts = [row.file for row in self.prompt if row.file and not row.disabled]
        return [*prompts, *self.skills, *self.files, *self.agent.patches]
