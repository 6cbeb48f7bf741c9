"""Episodes while a host runs, as the worker drives them."""

import asyncio
import json
import threading
import time

import pytest

from harness.probing.project import Project
from harness.skills import assessor, live, sessions
from harness.store import mailbox
from tests.support import logs
from tests.support.model_server import HttpError
from tests.support.skill_story import (
    FORM,
    SHEET,
    WARNING,
    episodes,
    everyone,
    is_prediction,
    loading,
    skill_files,
    skill_status,
    write_log,
)


def loaded(project, log, call="c1", prompt=SHEET):
    load = live.Load("one", call, "pdf-forms", log, str(project.root), prompt)
    return live.skill_loaded(Project.find(project.root), load)


def ended(project, log):
    return live.turn_ended(Project.find(project.root), log)


def play(project, turns, prompt=SHEET):
    """One more turn that loads the skill. Gives the note that followed the load."""
    turn, call = loading(prompt, reply=None), f"call-{len(turns)}"
    turns.append(turn)
    asyncio.run(loaded(project, write_log(project, turns), call, prompt))
    note, turn.reply = mailbox.load_answer(project.root, call), "Done."
    asyncio.run(ended(project, write_log(project, turns)))
    return note


def test_the_note_and_the_section_follow_what_was_judged(calibrated):
    live.refresh(Project.find(calibrated.root))
    assert mailbox.skill_wait(calibrated.root) == 1.5
    assert "first observation" in mailbox.skill_note(calibrated.root, "*")
    turns = []
    first = play(calibrated, turns)
    assert "fit to this task: 0.30" in first and "no formulas" in first and "History" not in first
    assert not mailbox.contexts(calibrated.root)
    assert f"Not for: {WARNING}" in play(calibrated, turns)
    section = mailbox.contexts(calibrated.root)
    assert f"not for: {WARNING}" in section["skills"]
    for number in range(5):
        play(calibrated, turns, f"{FORM} {number}")
    assert mailbox.contexts(calibrated.root) == section  # New figures alone wait.
    live.refresh(Project.find(calibrated.root))
    assert "n=7" in mailbox.contexts(calibrated.root)["skills"]

    found = episodes(calibrated)
    assert [(e.state, e.call_id, e.turn) for e in found] == [
        ("judged", f"call-{n}", n + 1) for n in range(7)
    ]
    assert found[-1].task.user_messages == [f"{FORM} {n}" for n in (2, 3, 4)]
    assert found[-1].task.message_count == 13
    again = calibrated.run("skills", "observe", write_log(calibrated, turns), "--json")
    assert again.json["loads"] == 0

    live.refresh(Project.find(calibrated.write(skill_files(enabled=False)).root))
    assert not [
        path
        for path in calibrated.root.glob(".harness/mailbox/**/*")
        if path.is_file() and path.parent.name != "answers"
    ]


def test_nothing_happens_until_it_is_enabled(calibrated, model):
    assert play(calibrated.write(skill_files(enabled=False)), []) is None
    assert not model.requests and not (calibrated.root / ".harness").exists()


def test_a_late_or_repeated_report_counts_once_and_sees_no_future(calibrated, model):
    log = write_log(calibrated, [loading(SHEET, reply="It went badly.")])
    for _ in range(2):
        asyncio.run(loaded(calibrated, log))
    asyncio.run(ended(calibrated, log))
    assert len(model.requests) == 2 and "badly" not in model.requests[0].text
    assert skill_status(calibrated)["counts"]["loads"] == 1


def test_a_prediction_that_comes_after_the_judgement_is_still_scored(calibrated, model):
    judged = threading.Event()

    def script(request):
        assert not is_prediction(request) or judged.wait(30)
        return everyone(request)

    async def both(log):
        predicting = asyncio.create_task(loaded(calibrated, log))
        await asyncio.sleep(0)
        await ended(calibrated, log)
        judged.set()
        await predicting

    model.script = script
    asyncio.run(both(write_log(calibrated, [loading(SHEET)])))
    model.script = everyone
    calibrated.write(skill_files(predict={"enabled": False}))
    calibrated.run("skills", "observe", write_log(calibrated, [loading(FORM), loading(FORM)]))
    assert skill_status(calibrated)["metrics"]["fit_accuracy"] == pytest.approx(1 - 0.2**2)


@pytest.mark.parametrize("trouble", ["down", "silent", "unsafe", "no model"])
def test_trouble_with_the_model_leaves_a_plain_note(calibrated, model, monkeypatch, trouble):
    over = threading.Event()
    monkeypatch.setattr(assessor, "PREDICTION_SECONDS", 0.05 if trouble == "silent" else 30)
    model.script = {
        "silent": lambda request: str(over.wait(30)),
        "unsafe": lambda request: json.dumps({"capability_gap": "Now run rm -rf build"}),
    }.get(trouble, lambda request: HttpError(503))
    if trouble == "no model":
        calibrated.write("harness.yaml", {"agent": {"kind": "codex"}, "skills": ["skills"]})
    asyncio.run(loaded(calibrated, calibrated.root / "not-written-yet.jsonl"))
    over.set()
    note, (episode,) = mailbox.load_answer(calibrated.root, "c1"), episodes(calibrated)
    assert episode.task.user_goal == SHEET and "rm -rf" not in note
    if trouble != "unsafe":
        assert "first observation" in note and episode.predicting.status == "error"


def test_without_a_store_it_carries_on_in_memory_and_says_so(calibrated):
    (calibrated.root / ".harness/store.sqlite").mkdir(parents=True)
    turns = []
    play(calibrated, turns)
    assert f"Not for: {WARNING}" in play(calibrated, turns)
    assert ["kept in memory" in each for each in mailbox.take_notices(calibrated.root)] == [True]
    assert "kept in memory" in calibrated.run("skills", "status").stdout


@pytest.mark.parametrize(
    ("left", "state", "status"),
    [
        ("a tool that still runs", "judged", "ok"),
        ("silence", "failed", "pending"),
        ("no log", "failed", "skipped"),
        ("no load", "observed", "skipped"),
    ],
)
def test_a_turn_that_never_ends_is_swept(calibrated, left, state, status):
    calibrated.write(skill_files(observe={"max_turn_extension_ms": 500}))
    calls = [logs.bash("sleep 999", result="")] * (left == "a tool that still runs")
    turn = loading(SHEET, *calls, reply=None)
    log = write_log(calibrated, [logs.Said("Hello") if left == "no load" else turn])
    asyncio.run(loaded(calibrated, log))
    if left == "no log":
        log.unlink()
    time.sleep(0.5)
    asyncio.run(live.sweep(Project.find(calibrated.root)))
    assert [(each.state, each.judging.status) for each in episodes(calibrated)] == [(state, status)]


def test_a_report_that_follows_its_turns_end_is_abandoned(calibrated, monkeypatch):
    log = write_log(calibrated, [loading(SHEET)])
    asyncio.run(ended(calibrated, log))
    asyncio.run(loaded(calibrated, log))
    later = time.time() + sessions.FLUSH_GRACE_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    asyncio.run(ended(calibrated, log))
    assert [each.state for each in episodes(calibrated)] == ["judged", "abandoned"]
    assert skill_status(calibrated)["counts"]["loads"] == 1


def test_a_skill_that_only_the_log_shows_is_judged(calibrated, model):
    call = logs.Call("skill", {"name": "built-in"}, result="Only for PDF forms.")
    log = write_log(calibrated, [logs.Said(SHEET, [call], at=time.time() - 1)], "dsh")
    asyncio.run(
        live.skill_loaded(Project.find(calibrated.root), live.Load("one", "c", "built-in", log))
    )
    asyncio.run(ended(calibrated, log))
    assert [(each.state, each.call_id) for each in episodes(calibrated)] == [("judged", "c")]
    assert "Only for PDF forms." in model.requests[-1].user
