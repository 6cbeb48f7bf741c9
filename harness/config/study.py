"""The `study` section of probe.yaml: where jobs come from, and how many may run."""

from typing import Annotated

from pydantic import AfterValidator, Field

from harness.config.base import Settings
from harness.config.zones import known_zone


class StudySettings(Settings):
    inbox_dir: str | None = None
    """The folder that polls import JSON files from, relative to probe.yaml."""
    auto_run: bool = False
    """Let `harness serve` run one job in each poll."""
    model: str | None = None
    """The model that studies. The default is the agent's own."""
    persona: str = ""
    """The start of the job agent's system prompt."""
    time_zone: Annotated[str, AfterValidator(known_zone)] = "UTC"
    """Where the budget's day begins and ends, such as Asia/Shanghai."""
    daily_budget: int = Field(default=5, ge=1, le=20)
    """Attempts on one calendar day, whatever their outcome."""
    timeout_seconds: float = Field(default=300, ge=1, le=900)
    """For one job."""
    poll_seconds: float = Field(default=1800, ge=60)
    memory_review: bool = True
    """Queue a weekly review of new results, and reviews of disputed lessons."""
