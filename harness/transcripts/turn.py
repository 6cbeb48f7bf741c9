"""A turn of a session, and the place in its log where reading can go on."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from operator import attrgetter

from harness.transcripts.transcript import Step, Tokens


@dataclass(slots=True)
class Position:
    """All that a reader needs to resume. It survives `dataclasses.asdict` and JSON."""

    format: str
    offset: int = 0
    """Bytes: the start of a line, or of a zstd frame."""
    skip: int = 0
    """Records after `offset` that were already read."""
    session: str = ""
    cwd: str | None = None
    delegated: bool = False
    """The session is a subagent's, so its prompts come from another agent."""
    turns: int = 0
    counted: str = ""
    """Names the last usage that was added up, since hosts log it more than once."""
    conversations: int = 0
    """How many have begun, in a file that holds several."""

    def copy(self) -> Position:
        """`dataclasses.replace` is slow enough to show, once a turn."""
        return Position(*_FIELDS(self))


_FIELDS = attrgetter(*(each.name for each in fields(Position)))


@dataclass(slots=True)
class Turn:
    """A prompt and all that followed from it."""

    position: Position
    """Where the turn ends, with its session and working folder."""
    steps: list[Step] = field(default_factory=list)
    tokens: Tokens | None = None
    model_calls: int = 0
    finished: bool = True
    addendum: bool = False
    """Not a new turn, but more of turn `number`: a rating or a compaction after it ended."""
    id: str = ""
    """The host's own name for the turn, which a fork or a resumed copy of the session keeps."""

    @property
    def session(self) -> str:
        return str(self.position.session)  # A log may give any JSON value.

    @property
    def cwd(self) -> str | None:
        return self.position.cwd

    @property
    def number(self) -> int:
        """Counted from 1 within the session."""
        return self.position.turns

    @property
    def prompt(self) -> str:
        return next((step.text for step in self.steps if step.kind == "user"), "")

    @property
    def started(self) -> datetime | None:
        return next((step.at for step in self.steps if step.at), None)

    @property
    def ended(self) -> datetime | None:
        worked = (step for step in reversed(self.steps) if step.kind != "rating")
        return next((step.at for step in worked if step.at), None)
