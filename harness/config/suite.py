"""A suite file: where its tasks come from, and what they share."""

import codecs
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, field_validator, model_validator

from harness.config.base import Settings

Texts = Annotated[
    list[str],
    BeforeValidator(
        lambda value: value if isinstance(value, list) else [value],
        json_schema_input_type=list[str] | str,
    ),
]


class TaskSource(Settings):
    file: str | None = None
    """A data file, another tool's file, or a folder of Harbor tasks."""
    key: str | None = None
    """For JSON and YAML: where the rows are nested, such as `examples` or `data.test`."""
    sheet: str | None = None
    """For Excel: the sheet's name."""
    encoding: str | None = None
    """For text that is not Unicode, such as cp1252."""
    quotes: bool = True
    """For CSV and TSV: false when a quote mark is plain text and encloses nothing."""
    hub: str | None = None
    """A data set on the Hugging Face hub, or a folder laid out like one."""
    name: str | None = None
    """The data set's configuration."""
    split: str | None = None
    """The data set's split. It may be left out when there is only one."""
    revision: str | None = None
    """The data set's commit or tag."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"`{encoding}` is not an encoding. Give one such as cp1252") from None
        return encoding and codecs.lookup(encoding).name

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.file is None) == (self.hub is None):
            raise ValueError("`tasks` needs either `file` or `hub`, or a list of tasks")
        for_hub = {"hub", "name", "split", "revision"}
        stray = self.model_fields_set - for_hub if self.hub else self.model_fields_set & for_hub
        if stray:
            origin = "hub" if self.hub else "file"
            raise ValueError(f"`{min(stray)}` does not go with `{origin}`. Remove it")
        return self


class WorkspaceSettings(Settings):
    folder: str | None = None
    """A fixture folder."""
    ref: str | None = None
    """The user's repository at this branch, tag or commit."""
    setup: str | None = None
    """A shell command that is run once. Its result is cached."""
    files: dict[str, str] = Field(default_factory=dict)
    """Places in the workspace, each with the file or folder that is copied there."""

    @model_validator(mode="after")
    def _has_one_base(self) -> Self:
        if self.folder and self.ref:
            raise ValueError("a workspace starts from `folder` or from `ref`. Keep one")
        return self


def _or_path(model: Any, key: str) -> BeforeValidator:
    """Lets a bare path stand for the mapping that holds it under `key`."""
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str) else value,
        json_schema_input_type=model | str,
    )


Source = Annotated[TaskSource, _or_path(TaskSource, "file")]
WorkspaceOrFolder = Annotated[WorkspaceSettings, _or_path(WorkspaceSettings, "folder")]


class NetworkSettings(Settings):
    agent: bool = True
    """Whether the agent may use the network. Its model calls work either way."""
    checks: bool = False
    """Whether `run` and `python` checks may use the network."""


class SuiteSettings(Settings):
    """Tasks and their checks. Paths are relative to this file."""

    tasks: Annotated[
        Annotated[list[Any], Tag("[inline]")] | Annotated[Source, Tag("[source]")],
        Discriminator(lambda value: "[inline]" if isinstance(value, list) else "[source]"),
    ]
    """An inline list, a file's path, or a mapping with `file` or `hub`."""
    description: str | None = None
    """For readers only."""
    input: str | None = None
    """A template for what the agent is asked. The default is the task's `input` field."""
    id: str | None = None
    """A template for the task's id. The default is its `id` field, else a hash of its input."""
    tags: Texts = Field(default_factory=list)
    """Templates for tags that every task gets."""
    checks: list[Any] = Field(default_factory=list, examples=[[{"contains": "{{ expected }}"}]])
    """For every task. A task's own checks are added to these."""
    workspace: WorkspaceOrFolder | None = None
    """What each trial's folder starts as, unless the task has its own."""
    reference: str | None = None
    """A template for an output that should pass, for `harness suite check`."""
    solution_file: str | None = None
    """A script that should solve each task in its workspace, for `harness suite check`."""
    must_not_break: bool = False
    """Marks every task as one that a candidate must not break."""
    score: Literal["all", "mean"] | None = None
    """1 when all checks pass (the default), or the weighted mean of the checks."""
    pairwise: str | None = Field(default=None, pattern=r"\S")
    """A question on which a judge compares the arms, where the checks leave them level."""
    network: NetworkSettings = Field(default_factory=NetworkSettings)
    first_move_only: bool = False
    """End each trial once the tools that the model first asks for have run."""
    only: Texts = Field(default_factory=list)
    """Keep the tasks that have any of these tags."""
    skip: Texts = Field(default_factory=list)
    """Leave out the tasks that have any of these tags."""
    sample: int | None = Field(default=None, ge=1)
    """Keep this many tasks, drawn by `seed`."""
    seed: int = 0
    visible: Texts | None = None
    """The fields that a `python` agent sees. The default hides whatever may hold an answer."""
    plain_fields: Texts = Field(default_factory=list)
    """Fields such as `id` or `messages` that are only data here, without their usual meaning."""
    skill: str | None = None
    """For a trigger list: the skill that it tests, when no file nearby says so."""
