"""The `skills` section of probe.yaml: how skills are measured and repaired."""

from typing import Literal

from pydantic import Field, field_validator

from harness.config.base import Settings
from harness.config.zones import known_zone

EditableSource = Literal["user", "user-agents", "user-claude-code", "user-codex", "user-dsh"]


class PredictSettings(Settings):
    enabled: bool = True
    mode: Literal["inline", "subagent"] = "inline"
    """One model call, or a child agent that may also read the skill's other files."""
    sample_rate: float = Field(default=1, ge=0, le=1)
    """The share of loads that are predicted. A skill that has misled before always is."""
    attach_deadline_ms: int = Field(default=1500, ge=0, le=10_000)
    """How long a load waits for its prediction. With 0 it never does."""
    max_per_hour: int = Field(default=120, ge=0)


class SkillJudgeSettings(Settings):
    enabled: bool = True


class ObserveSettings(Settings):
    max_turn_extension_ms: int = Field(default=600_000, ge=1)
    """How long after a load the turn is watched."""
    max_events: int = Field(default=240, ge=1)
    """The most messages, calls and results that are watched after a load."""


class PromptSettings(Settings):
    awareness_section: bool = True
    """Tell the agent, before it chooses, which skills have misled."""
    annotate_skill_result: bool = True
    """Follow each load with what was measured of that skill."""
    max_skills: int = Field(default=8, ge=0)
    """In the awareness section, which never holds more than 8."""
    annotation_max_chars: int = Field(default=900, ge=0, le=10_000)


class DreamSettings(Settings):
    enabled: bool = True
    """Let `harness serve` dream every night. `harness skills dream` works without it."""
    time: str = Field(default="03:30", pattern=r"^([01]?\d|2[0-3]):[0-5]\d$", examples=["03:30"])
    time_zone: str = "local"
    """`local`, or a name such as Europe/Lisbon."""
    score_threshold: float = Field(default=78, ge=0, le=100)
    """A load that scored below this is a case for the dream."""
    auto_apply: bool = False
    """Write a repair to an editable skill once a probe confirms it."""
    editable_sources: list[EditableSource] = Field(default=["user"])
    """Which of the user's own skill folders may be written. `user` is all of them."""
    daily_token_budget: int = Field(default=60_000, ge=0)

    @field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        return name if name == "local" else known_zone(name)


class SkillsSettings(Settings):
    enabled: bool = False
    """No model is called for skill calibration until this is set."""
    model: str | None = None
    """The model that predicts, judges and dreams. The default is the agent's own."""
    predict: PredictSettings = Field(default_factory=PredictSettings)
    judge: SkillJudgeSettings = Field(default_factory=SkillJudgeSettings)
    observe: ObserveSettings = Field(default_factory=ObserveSettings)
    prompt: PromptSettings = Field(default_factory=PromptSettings)
    dream: DreamSettings = Field(default_factory=DreamSettings)
