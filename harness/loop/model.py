"""The model that plans and proposes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from harness.changes.arm import Arm
from harness.errors import UserError
from harness.masking import Masker
from harness.models.ask import Unreadable, ask
from harness.models.gateway import Gateway
from harness.models.meter import Meter
from harness.probing.project import Project
from harness.store.trial import BASELINE

PROMPTS = Path(__file__).parent / "prompts"
LONGEST_SHOWN_REPLY = 2000


class NoAnswer(UserError):
    """The model's replies were of no use. Nothing was stored."""

    exit_code = 1

    @classmethod
    def showing(cls, reply: str) -> NoAnswer:
        shown = reply[:LONGEST_SHOWN_REPLY]
        return cls(f"The model's reply could not be used, and nothing was stored:\n{shown}")


@dataclass(frozen=True)
class Model:
    gateway: Gateway
    name: str

    async def ask[T: BaseModel](self, job: str, prompt: str, reply: type[T], max_tokens: int) -> T:
        """`job` names the system prompt in prompts/."""
        await self.gateway.prepare(self.name)
        system = (PROMPTS / f"{job}.md").read_text("utf-8")
        masked = Masker(self.gateway.secrets).text(prompt)
        try:
            return await ask(
                self.gateway, self.name, system, masked, reply, Meter(), max_tokens=max_tokens
            )
        except Unreadable as error:
            raise NoAnswer.showing(error.text) from None


@asynccontextmanager
async def open_model(project: Project) -> AsyncIterator[Model]:
    name = project.model_for("loop")
    async with Gateway(project.settings) as gateway:
        yield Model(gateway, name)


def baseline_arm(project: Project, commit: str) -> Arm:
    return project.resolver().resolve(BASELINE, commit)
