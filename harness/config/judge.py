"""The `judge` section of probe.yaml."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from harness.config.base import Settings
from harness.config.harness import SAMPLING_PARAMS, typed_params


class JudgeSettings(Settings):
    model: str | None = None
    """The model that judges. With `agent`, the model that the host uses."""
    panel: list[str] = Field(default_factory=list, max_length=9)
    """Several models that vote, in place of `model`."""
    agent: Literal["dsh", "claude-code", "codex"] | None = None
    """A host that judges, for users with no API key."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Sampling parameters for the judge's model, such as `temperature`."""

    @field_validator("params")
    @classmethod
    def _only_sampling(cls, params: dict[str, Any]) -> dict[str, Any]:
        if unknown := sorted(params.keys() - (SAMPLING_PARAMS.keys() - {"response_format"})):
            raise ValueError(f"a judge takes sampling parameters only; remove {', '.join(unknown)}")
        return typed_params(params)

    @model_validator(mode="after")
    def _names_one_judge(self) -> Self:
        if bool(self.panel) == bool(self.model or self.agent):
            raise ValueError("give the judge either a `model`, an `agent` or a `panel` of models")
        if len(set(self.panel)) < len(self.panel):
            raise ValueError("the `panel` names a model twice; remove one")
        if self.agent and self.params:
            raise ValueError("a host takes no `params`; remove them")
        return self
