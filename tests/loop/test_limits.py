import asyncio
import json
import time

import pytest

from harness.loop.unattended import one_pass
from harness.loop.watches import Watches
from harness.probing.project import Project as Harnessed
from harness.store.locks import only_one
from tests.support.loop_story import FULL, UNLIMITED, add_turns, is_proposer
from tests.support.quiz import answer_by_skill


def scheduled(project, **loop):
    project.write("probe.yaml", {"loop": FULL | UNLIMITED | loop, "concurrency": 1})
    return asyncio.run(one_pass(Harnessed.find(project.root), manual=False)).line


@pytest.mark.parametrize(
    ("loop", "reason"),
    [
        ({"autonomy": "skills"}, "needs `full`"),
        ({"autonomy": False}, "autonomy is `off`"),
        ({"auto_loop": False}, "auto_loop"),
        ({"max_watches": 0}, "max_watches"),
        ({"max_probes_per_hour": 0}, "max_probes_per_hour"),
        ({"daily_tokens": 0}, "daily_tokens"),
    ],
)
def test_a_refusal_gives_its_reason(project, loop, reason):
    line = scheduled(project, **loop)
    assert (line.startswith("refused: "), reason in line) == (True, True)


def test_a_skip_counts_against_the_hour_and_the_turns_between(project, monkeypatch):
    assert scheduled(project).startswith("skipped: No session")
    assert "max_loops_per_hour" in scheduled(project, max_loops_per_hour=1)
    assert "fewer than 8 turns" in scheduled(add_turns(project, 7), min_turns_between_loops=8)
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    line = scheduled(add_turns(project, 1), max_loops_per_hour=1, min_turns_between_loops=8)
    assert line == "skipped: No finding is above low."


def test_only_one_pass_runs_at_a_time(project):
    with only_one(project.root / ".harness", "loop"):
        assert scheduled(project) == "refused: another pass is running."


def test_two_failures_stop_the_schedule_until_a_manual_pass_succeeds(quiz, model):
    model.script = lambda _: "No."
    add_turns(quiz, 3, failing=True)
    assert [scheduled(quiz)[:6] for _ in range(3)] == ["failed", "failed", "refuse"]
    assert quiz.run("loop").code == 3
    assert add_turns(quiz, 12).run("loop").code == 0
    assert scheduled(quiz).startswith("skipped")


def test_two_rollbacks_park_the_loop_for_the_session(project):
    add_turns(project.write("probe.yaml", {}), 1, session="long")
    with Harnessed.find(project.root).store() as store:
        watches = Watches(store)
        for name in "ab":
            watch = watches.get(watches.add(name, name))
            watch.state = "rolled back"
            watches.save(watch)
    assert "parked" in scheduled(add_turns(project, 1, session="long"))
    assert scheduled(add_turns(project, 1)).startswith("skipped")


def test_the_daily_cap_stops_a_probe_and_a_later_pass_resumes_it(quiz, model):
    files = [{"path": "prompt.md", "new": "Skill 100."}]
    proposal = json.dumps({"title": "Try", "reason": "It fails.", "files": files})
    model.script = lambda request: proposal if is_proposer(request) else answer_by_skill(request)
    add_turns(quiz, 3, failing=True)
    assert "left of the daily cap" in scheduled(quiz, daily_tokens=130)
    assert "daily_tokens" in scheduled(quiz, daily_tokens=130)
    assert "daily_usd" in scheduled(quiz, daily_usd=1e-6)
    assert "try is improved. `auto_apply` is off" in scheduled(quiz, auto_apply=False)
    assert (sum(map(is_proposer, model.requests)), quiz.read("prompt.md")) == (1, "Skill 30.")
