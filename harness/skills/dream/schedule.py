"""The nightly dream. `harness serve` asks every minute whether it is due."""

import random
import time

from pydantic import BaseModel

from harness.config.skills import DreamSettings
from harness.probing.project import Project
from harness.skills.dream.clock import last_occurrence, occurrence_after
from harness.skills.dream.record import Dream
from harness.store.database import STORE_FOLDER
from harness.store.locks import only_one
from harness.store.spending import HOUR
from harness.store.state import State

STATE = "skills.dream"
JITTER_SECONDS = 600
CATCH_UP_HOURS, CATCH_UP_SECONDS = 18, 120
ON_TIME_SECONDS = 300
"""Later than this, the server was down or the machine asleep."""


class Schedule(BaseModel):
    armed_for: str = ""
    """The time and the zone, so that a change to either takes effect."""
    next_run_at: float | None = None
    last_run_at: float | None = None
    last_run_id: str | None = None
    consecutive_failures: int = 0

    def due(self, settings: DreamSettings) -> float | None:
        return self.next_run_at if self.armed_for == _plan(settings) else None


def next_dream(project: Project, now: float | None = None) -> float | None:
    """None while dreams are off. A server that has stopped leaves a time that is long past."""
    settings = project.settings.skills
    if not (settings.enabled and settings.dream.enabled):
        return None
    now, due = now or time.time(), _read(project).due(settings.dream)
    return due if due and now <= due + ON_TIME_SECONDS else occurrence_after(settings.dream, now)


async def run_if_due(project: Project, now: float | None = None) -> Dream | None:
    """The dream that ran, or the record of one that was missed."""
    with only_one(project.root / STORE_FOLDER, "dream-schedule") as held:
        return await _tick(project, now or time.time()) if held else None


async def _tick(project: Project, now: float) -> Dream | None:
    settings, schedule = project.settings.skills.dream, _read(project)
    if not (project.settings.skills.enabled and settings.enabled):
        if schedule.armed_for:
            schedule.armed_for, schedule.next_run_at = "", None
            _save(project, schedule)
        return None
    due = schedule.due(settings)
    if due and now < due:
        return None
    is_late = due is not None and now > due + ON_TIME_SECONDS
    catches_up = is_late and now - last_occurrence(settings, now) <= CATCH_UP_HOURS * HOUR
    # The next is armed first, so that a dream which is killed is not begun again and again.
    schedule.armed_for = _plan(settings)
    schedule.next_run_at = occurrence_after(settings, now) + random.uniform(0, JITTER_SECONDS)
    if catches_up:
        schedule.next_run_at = now + random.uniform(0, CATCH_UP_SECONDS)
    _save(project, schedule)
    if due is None or catches_up:
        return None

    from harness.skills.dream import run  # It brings in the whole probe.

    if is_late:
        return run.record_missed(project, f"It was missed by more than {CATCH_UP_HOURS} hours.")
    dream = await run.dream(project, "schedule")
    schedule.last_run_at, schedule.last_run_id = now, dream.id
    failed = dream.status == "failed"
    schedule.consecutive_failures = schedule.consecutive_failures + 1 if failed else 0
    _save(project, schedule)
    return dream


def _plan(settings: DreamSettings) -> str:
    return f"{settings.time} {settings.time_zone}"


def _read(project: Project) -> Schedule:
    with project.store() as store:
        return Schedule.model_validate(State(store).get(STATE, {}))


def _save(project: Project, schedule: Schedule) -> None:
    with project.store() as store:
        State(store).set(STATE, schedule.model_dump())
