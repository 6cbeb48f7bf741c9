import asyncio
import time
from datetime import datetime

import pytest

from harness.config.skills import DreamSettings
from harness.probing.project import Project
from harness.skills.dream.clock import occurrence_after
from harness.skills.dream.schedule import next_dream, run_if_due
from harness.store.state import State


def at(written):
    return datetime.fromisoformat(written).timestamp()


@pytest.mark.parametrize(
    ("clock", "zone", "now", "expected"),
    [
        ("03:30", "Asia/Kolkata", "2026-01-01T21:59Z", "2026-01-01T22:00Z"),
        ("03:30", "Asia/Kolkata", "2026-01-01T22:00Z", "2026-01-02T22:00Z"),
        # The clocks skip 02:30, and later they pass 01:30 twice.
        ("02:30", "America/New_York", "2026-03-08T00:00-05:00", "2026-03-08T03:00-04:00"),
        ("01:30", "America/New_York", "2026-11-01T00:00-04:00", "2026-11-01T01:30-04:00"),
        ("01:30", "America/New_York", "2026-11-01T01:10-05:00", "2026-11-02T01:30-05:00"),
        # Samoa had no 30 December 2011.
        ("03:30", "Pacific/Apia", "2011-12-29T12:00-10:00", "2011-12-31T00:00+14:00"),
    ],
)
def test_the_next_occurrence(monkeypatch, clock, zone, now, expected):
    assert occurrence_after(DreamSettings(time=clock, time_zone=zone), at(now)) == at(expected)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        local = occurrence_after(DreamSettings(time=clock), at(now))
    time.tzset()
    assert local == at(expected)


@pytest.fixture
def tick(project):
    def run(now, **dream):
        """The status of the dream that ran, and the seconds until the next."""
        settings = {"enabled": True, "dream": {"time_zone": "UTC"} | dream}
        found = Project.find(project.write("probe.yaml", {"skills": settings}).root)
        dreamt, due = asyncio.run(run_if_due(found, at(now))), next_dream(found, at(now))
        return dreamt and dreamt.status, due and due - at(now)

    return run


def test_it_runs_once_a_night_with_jitter(project, tick):
    status, wait = tick("2026-05-01T03:31Z")
    assert status is None and 0 <= wait - (86400 - 60) <= 600
    assert tick("2026-05-02T03:29Z")[0] is None

    statuses = [tick(f"2026-05-02T03:{minute}Z")[0] for minute in range(30, 45, 2)]

    assert list(filter(None, statuses)) == ["ok"]
    with Project.find(project.root).store() as store:
        saved = State(store).get("skills.dream")
    assert saved["last_run_id"] and saved["next_run_at"] >= at("2026-05-03T03:30Z")


def test_missed_nights_are_caught_up_once(tick):
    tick("2026-05-01T12:00Z")
    status, wait = tick("2026-05-05T21:00Z")
    assert status is None and wait <= 120
    assert [tick(f"2026-05-05T21:0{minute}Z")[0] for minute in (2, 3)] == ["ok", None]


def test_an_older_one_is_journaled_once(project, tick):
    tick("2026-05-01T12:00Z")
    assert [tick(f"2026-05-02T22:0{minute}Z")[0] for minute in (0, 3)] == ["skipped", None]
    assert project.read(".harness/journal.md").count("missed") == 1


def test_new_settings_take_effect_and_owe_nothing(tick):
    tick("2026-05-01T12:00Z")
    assert 3600 <= tick("2026-05-01T12:00Z", time="13:00")[1] <= 4200
    assert tick("2026-05-01T12:01Z", time="13:00", enabled=False) == (None, None)
    assert tick("2026-05-01T14:00Z", time="13:00")[1] >= 23 * 3600


def test_a_stopped_server_leaves_no_next_dream_in_the_past(project, tick):
    tick("2020-05-01T12:00Z")
    assert at(project.run("skills", "status", "--json").json["next_dream"]) > time.time()
