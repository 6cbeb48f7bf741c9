"""When a pass may run, and what it may spend."""

import time

from harness.loop.observations import Observations
from harness.loop.watches import Watches, moment
from harness.models.budget import Spent
from harness.probing.project import Project
from harness.store.database import Store
from harness.store.spending import DAY, HOUR, Spending
from harness.store.state import State

PASSES, PROBES, COSTS = "loop pass", "loop probe", "loop cost"
FAILURES, TURNS_AT_LAST_PASS = "loop.failures_in_a_row", "loop.turns_at_last_pass"
MOST_IN_A_ROW = 2
RECENT_TURNS = 200


class Limits:
    def __init__(self, project: Project, store: Store) -> None:
        self._settings = project.settings.loop
        self._state, self._spending = State(store), Spending(store)
        self._turns, self._watches = Observations(store), Watches(store)

    def refusal(self, *, manual: bool) -> str | None:
        settings, hour = self._settings, time.time() - HOUR
        last = self._state.get(TURNS_AT_LAST_PASS)
        fewest = settings.min_turns_between_loops
        tokens, usd = self._left_today()
        reasons = {
            f"autonomy is `{settings.autonomy}`, and a pass needs `full`": (
                not settings.allows("full")
            ),
            "`auto_loop` is off": not (manual or settings.auto_loop),
            f"{MOST_IN_A_ROW} passes in a row failed; a `harness loop` that succeeds clears this": (
                not manual and self._state.get(FAILURES, 0) >= MOST_IN_A_ROW
            ),
            f"{settings.max_watches} changes are under watch (`max_watches`)": (
                len(self._watches.unfinished()) >= settings.max_watches
            ),
            f"{MOST_IN_A_ROW} changes in a row were rolled back; parked until the next session": (
                self._is_parked()
            ),
            f"{settings.max_loops_per_hour} passes ran in the last hour (`max_loops_per_hour`)": (
                self._spending.count_since(PASSES, hour) >= settings.max_loops_per_hour
            ),
            "the last hour's probes are used up (`max_probes_per_hour`)": (
                self._spending.count_since(PROBES, hour) >= settings.max_probes_per_hour
            ),
            f"fewer than {fewest} turns followed the last pass (`min_turns_between_loops`)": (
                last is not None and self._turns.count() - last < fewest
            ),
            f"the daily cap of ${settings.daily_usd:g} is spent (`daily_usd`)": (
                usd <= 0 < settings.daily_usd
            ),
            f"the daily cap of {settings.daily_tokens:,} tokens is spent (`daily_tokens`)": (
                tokens <= 0
            ),
        }
        return next((reason for reason, holds in reasons.items() if holds), None)

    def begin_pass(self) -> None:
        self._spending.add(PASSES, 0, 0)
        self._state.set(TURNS_AT_LAST_PASS, self._turns.count())

    def begin_probe(self) -> None:
        self._spending.add(PROBES, 0, 0)

    def end_pass(self, *, failed: bool) -> None:
        self._state.set(FAILURES, self._state.get(FAILURES, 0) + 1 if failed else 0)

    def capped(self, project: Project) -> Project:
        """The project with its budget for a run cut to what is left of the day's."""
        budget = project.settings.budget
        left = dict(zip(("tokens", "usd"), self._left_today(), strict=True))
        lower = {
            k: v for k, v in left.items() if getattr(budget, k) is None or v < getattr(budget, k)
        }
        return project.with_settings(budget=budget.model_copy(update=lower))

    def account(self) -> Account:
        return Account(self._spending)

    def _left_today(self) -> tuple[int, float]:
        tokens, usd = self._spending.since(COSTS, time.time() - DAY)
        return max(0, self._settings.daily_tokens - tokens), max(0, self._settings.daily_usd - usd)

    def _is_parked(self) -> bool:
        rollbacks = self._watches.rollbacks_in_a_row()
        if len(rollbacks) < MOST_IN_A_ROW:
            return False
        at = moment(rollbacks[0].since)
        running = {turn.session for turn in self._turns.before(at, RECENT_TURNS)}
        return all(turn.session in running for turn in self._turns.since(at, RECENT_TURNS))


class Account:
    """One gateway's spending, written as it grows, so that a kill hides little of it."""

    def __init__(self, spending: Spending) -> None:
        self._spending, self._entry, self._usd = spending, spending.add(COSTS, 0, 0), 0.0

    def note(self, spent: Spent) -> None:
        self._usd = spent.usd or self._usd
        self._spending.settle(self._entry, spent.tokens, self._usd)
