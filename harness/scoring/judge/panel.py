"""Puts a question to each of the judge's members, and validates, retries and caches the answers."""

import asyncio
import json
import time
from collections.abc import Awaitable, Iterable
from dataclasses import replace
from weakref import WeakValueDictionary

from harness.config.judge import JudgeSettings
from harness.config.probe import ProbeSettings
from harness.digest import digest
from harness.errors import AgentFailed, Outage, Stop
from harness.masking import Masker
from harness.models.gateway import Gateway
from harness.sandbox.sandbox import Sandbox
from harness.scoring.judge.members import HostMember, Member, ModelMember
from harness.scoring.judge.question import Question, fill, templates
from harness.store.database import Store

ATTEMPTS = 3


async def all_of[T](calls: Iterable[Awaitable[T]]) -> list[T]:
    """Like `gather`, but an error waits for the other calls, so what is paid for is kept."""
    results = await asyncio.gather(*calls, return_exceptions=True)
    if errors := [result for result in results if isinstance(result, BaseException)]:
        raise next((error for error in errors if not isinstance(error, Outage)), errors[0])
    return [result for result in results if not isinstance(result, BaseException)]


class Panel:
    """The judge. Most have one member."""

    def __init__(
        self,
        judge: JudgeSettings,
        settings: ProbeSettings,
        gateway: Gateway,
        sandbox: Sandbox,
        store: Store,
        reuse_since: float | None = None,
    ) -> None:
        self._members: list[Member] = (
            [HostMember(judge.agent, judge.model, gateway, sandbox, settings.timeout)]
            if judge.agent
            else [
                ModelMember(model, judge, gateway) for model in judge.panel or [judge.model or ""]
            ]
        )
        self.name = ", ".join(member.name for member in self._members)
        self.identity = ""
        self._gateway = gateway
        self._store = store
        self._since = time.time() - settings.reuse_hours * 3600
        if reuse_since is not None:
            self._since = reuse_since
        self._masker = Masker()
        self._asking: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def start(self) -> None:
        for member in self._members:
            await member.start()
        self.identity = digest(sorted(member.identity() for member in self._members), templates())
        self._masker = Masker(self._gateway.secrets)

    async def close(self) -> None:
        for member in self._members:
            await member.close()

    async def ask(self, question: Question) -> list[dict[str, str]]:
        """Each member's answer, in the panel's order. Raises Outage or Stop."""
        question = replace(question, blocks=self._masker.data(dict(question.blocks)))
        return await all_of(self._cached(member, question) for member in self._members)

    async def _cached(self, member: Member, question: Question) -> dict[str, str]:
        prompt = question.prompt(reasons=member.gives_reasons)
        key = digest(member.identity(), prompt)
        # Arms with the same output ask at the same moment, and must get the same grade.
        async with self._asking.setdefault(key, asyncio.Lock()):
            row = self._store.db.execute(
                "SELECT reply FROM judgements WHERE key = ? AND made >= ?", (key, self._since)
            ).fetchone()
            if row:
                return dict(json.loads(row["reply"]))
            answer = await self._validated(member, question, *prompt)
            answer["reason"] = self._masker.text(answer["reason"])
            self._store.db.execute(
                "INSERT OR REPLACE INTO judgements VALUES (?, ?, ?)",
                (key, time.time(), json.dumps(answer)),
            )
            return answer

    async def _validated(
        self, member: Member, question: Question, system: str, user: str
    ) -> dict[str, str]:
        response_format = question.response_format(reasons=member.gives_reasons)
        problem = ""
        for _ in range(ATTEMPTS):
            text = f"{user}\n\n{fill('retry', problem=problem)}" if problem else user
            try:
                reply = await member.reply(system, text, response_format)
            except AgentFailed as error:
                if self._gateway.stopped:
                    raise Stop(self._gateway.stopped) from None
                # The judge's failure is not the agent's, so the trial must not score 0.
                raise Outage(f"the judge {member.name} failed: {error}") from None
            try:
                answer = question.read(reply)
            except ValueError as error:
                problem = str(error)
                continue
            if not (member.gives_reasons and question.is_quoted(answer)):
                return answer
            problem = "it was copied from the material"
        raise Outage(f"the judge {member.name} gave {ATTEMPTS} unusable replies: {problem}")
