"""What an agent did, in one shape for every agent and host."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field


class Tokens(BaseModel, frozen=True):
    input: int = 0
    """All prompt tokens, cached ones included."""
    output: int = 0
    cached: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output

    def __add__(self, other: Tokens) -> Tokens:
        return Tokens(
            input=self.input + other.input,
            output=self.output + other.output,
            cached=self.cached + other.cached,
        )


class Step(BaseModel):
    kind: Literal["user", "assistant", "tool", "skill", "compaction", "error", "rating"]
    """`skill` is a load that the user asked for by name, with no tool call.

    A `rating` has the text `positive`, `negative` or `withdrawn`. It replaces any earlier one
    with the same `arguments["message"]`.
    """
    text: str = ""
    """The message, or the tool's result."""
    tool: str | None = None
    arguments: dict[str, Any] = Field(default_factory=dict)
    failure: str | None = None
    """Set when a tool failed: its exit code or error code, else ERROR."""
    denied: bool = False
    skill: str | None = None
    """The skill that this step loaded."""
    delegated: bool = False
    """A subagent took this step."""
    at: datetime | None = None


class Transcript(BaseModel):
    steps: list[Step] = Field(default_factory=list)
    tokens: Tokens | None = None
    """As the agent reported them. None when it reported nothing."""

    @property
    def tool_calls(self) -> list[Step]:
        return [step for step in self.steps if step.kind == "tool"]

    @property
    def skills_loaded(self) -> list[str]:
        return [step.skill for step in self.steps if step.skill]
