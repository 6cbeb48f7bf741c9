"""The `loop` section of probe.yaml: how much the improvement loop may do by itself."""

from typing import Literal, get_args

from pydantic import Field, field_validator

from harness.config.base import Settings

Autonomy = Literal["off", "memory", "skills", "full"]


class LoopSettings(Settings):
    autonomy: Autonomy = "memory"
    """`memory` observes, `skills` also distils skills, and `full` also changes the harness."""
    model: str | None = None
    """The model that plans and proposes. The default is the agent's own."""
    digest_every: int = Field(default=20, ge=1)
    """New observations between two rebuilds of the digest."""
    distill_min_repeats: int = Field(default=3, ge=2)
    """Clean turns with the same procedure that make a skill."""
    auto_loop: bool = True
    """Let `harness serve` run a pass every 15 minutes."""
    auto_apply: bool = True
    """Commit a change to prompt rows, skills or tool toggles once it is `improved`."""
    watch_turns: int = Field(default=12, ge=3, le=500)
    """Turns in one window of a watch."""
    max_watches: int = Field(default=3, ge=0)
    """Applied changes that may be under watch at once."""
    max_loops_per_hour: int = Field(default=2, ge=0)
    max_probes_per_hour: int = Field(default=1, ge=0)
    min_turns_between_loops: int = Field(default=8, ge=0)
    max_sessions: int = Field(default=12, ge=1)
    """The newest sessions that a diagnosis reads."""
    daily_usd: float = Field(default=5, ge=0)
    """What passes may spend in any 24 hours."""
    daily_tokens: int = Field(default=20_000_000, ge=0)
    """The same in tokens, which also caps a model that has no known price."""

    @field_validator("autonomy", mode="before")
    @classmethod
    def _off_is_a_word(cls, value: object) -> object:
        return "off" if value is False else value  # as a YAML 1.1 tool rewrites a bare `off`

    def allows(self, level: Autonomy) -> bool:
        levels = get_args(Autonomy)
        return levels.index(self.autonomy) >= levels.index(level)
