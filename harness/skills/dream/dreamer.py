"""The dream's calls to a model, within the day's tokens."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from harness.config.skills import DreamSettings
from harness.errors import Outage
from harness.models.ask import ask
from harness.models.gateway import Gateway
from harness.models.meter import Meter
from harness.skills.catalogue import Found
from harness.skills.dream import proposal
from harness.skills.dream.clock import midnight
from harness.skills.dream.record import Dream
from harness.skills.text import estimate_tokens
from harness.skills.triggers import generate
from harness.store.database import Store
from harness.store.spending import Spending

SPENDING = "dream"
INSTRUCTION_TOKENS = 900
"""The system prompt, with its schema."""


class OverBudget(Exception):
    """The call might pass `daily_token_budget`, so it is not made."""


@dataclass(frozen=True)
class Dreamer:
    gateway: Gateway
    model: str
    store: Store
    settings: DreamSettings
    dream: Dream

    async def propose(self, pack: str) -> proposal.Proposal:
        """After an outage or a time-out it asks once more."""
        try:
            return await self._propose(pack)
        except Outage:
            return await self._propose(pack)

    async def _propose(self, pack: str) -> proposal.Proposal:
        most, system = proposal.MAX_TOKENS, proposal.INSTRUCTIONS
        with self._paying(pack, most) as meter:
            return await ask(
                self.gateway, self.model, system, pack, proposal.Proposal, meter, max_tokens=most
            )

    async def write_cases(self, found: Found) -> None:
        with self._paying(generate.material(self.gateway, found), generate.MAX_TOKENS) as meter:
            await generate.generate(self.gateway, self.model, meter, self.store, found)

    @contextmanager
    def _paying(self, prompt: str, max_tokens: int) -> Iterator[Meter]:
        spending, meter = Spending(self.store), Meter()
        most = INSTRUCTION_TOKENS + estimate_tokens(prompt) + max_tokens
        spent, _ = spending.since(SPENDING, midnight(self.settings, time.time()))
        if spent + most > self.settings.daily_token_budget:
            raise OverBudget(
                f"token-budget: {spent:,} of today's {self.settings.daily_token_budget:,} tokens "
                f"are spent, and the next call may take {most:,}."
            )
        entry = spending.add(SPENDING, most, None)
        try:
            yield meter
        finally:
            if meter.tokens:
                self.dream.tokens += meter.tokens
            # A server that reports no usage is charged the estimate.
            used = meter.tokens.total if meter.tokens else most * meter.paid_calls
            spending.settle(entry, used, meter.cost)
