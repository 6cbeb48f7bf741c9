"""The hook as hosts call it, and the worker that it starts."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from harness.serve.sessions import turn_is_running
from harness.serve.spool import WORKER, waiting_events
from harness.store import mailbox
from harness.store.locks import in_turn, only_one
from tests.support import live
from tests.support.live import call_hook
from tests.support.project import HARNESS

LOAD = {"tool_name": "Skill", "tool_input": {"skill": "tides"}, "tool_use_id": "call-1"}


@pytest.fixture(autouse=True)
def connected(project, home):
    project.commit({"harness.yaml": {"agent": {"kind": "codex"}}, "probe.yaml": {}})
    for host in ("claude-code", "codex"):
        assert project.run("connect", host).code == 0
    yield
    live.leave(project)


@pytest.fixture
def no_worker(project):
    """With its lock taken, events stay in the spool."""
    with only_one(project.root / ".harness", WORKER):
        yield


def events(project):
    return [json.loads(Path(path).read_text()) for path in waiting_events(project.root)]


def write_log(project, session):
    log = project.root.with_name(f"{session}.jsonl")
    base = {"sessionId": session, "cwd": str(project.root), "timestamp": "2026-05-01T10:00:00Z"}
    answer = {"id": session, "content": [{"type": "text", "text": "Ok"}], "stop_reason": "end_turn"}
    records = [("user", {"content": f"Task of {session}"}), ("assistant", answer)]
    log.write_text("".join(json.dumps(base | {"type": t, "message": m}) + "\n" for t, m in records))
    return log


def workers(project):
    ending = ["harness.serve.worker", str(project.root)]
    return [p for p in psutil.process_iter(["cmdline"]) if (p.info["cmdline"] or [])[-2:] == ending]


@pytest.mark.usefixtures("no_worker")
def test_a_session_is_told_each_context_once_and_again_when_it_changes(project):
    mailbox.set_context(project.root, "rows", "Say {{ x }} $(y)")
    mailbox.set_context(project.root, "memory", "Turns observed: 9.")
    assert "Say {{ x }} $(y)" in call_hook(project, "SessionStart", source="startup")
    mailbox.set_context(project.root, "memory", "Turns observed: 10.")
    assert call_hook(project, "UserPromptSubmit") is None

    mailbox.set_context(project.root, "rows", "Be brief")
    assert call_hook(project, "UserPromptSubmit").endswith("in place of the earlier one:\nBe brief")
    assert "Be brief" in call_hook(project, "SessionStart", source="compact")
    mailbox.set_context(project.root, "rows", "")
    assert call_hook(project, "UserPromptSubmit") == "[harness] Context `rows` no longer applies."


@pytest.mark.usefixtures("no_worker")
def test_of_sessions_at_once_exactly_one_shows_each_notice_on_one_line(project):
    for number in range(30):
        mailbox.post_notice(project.root, f"Notice\n\x1b{number}.")
    with ThreadPoolExecutor(4) as threads:
        told = threads.map(lambda n: call_hook(project, "UserPromptSubmit", session=n), "abcd")
    text = "".join(filter(None, told))
    assert [text.count(f"Notice {number}.") for number in range(30)] == [1] * 30


@pytest.mark.usefixtures("no_worker")
def test_a_load_gets_the_prediction_or_after_the_deadline_the_standing_note(project, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "a-secret-value")
    mailbox.set_skill_note(project.root, "tides", "Not for moons")
    mailbox.set_skill_wait(project.root, 50)
    call_hook(project, "UserPromptSubmit", prompt="Use a-secret-value")
    assert call_hook(project, "PostToolUse", **LOAD) == "[harness] Not for moons"
    assert events(project)[0]["prompt"] == "Use [masked]"

    mailbox.set_skill_wait(project.root, 600_000)
    with ThreadPoolExecutor(1) as thread:
        note = thread.submit(call_hook, project, "PostToolUse", **LOAD)
        live.wait_until(lambda: len(events(project)) == 2)
        mailbox.answer_load(project.root, events(project)[1]["call_id"], "It will not fit")
    assert note.result() == "[harness] It will not fit"


@pytest.mark.usefixtures("no_worker")
@pytest.mark.parametrize(
    ("command", "response", "is_load"),
    [
        ("sed -n '1,200p' 'a b/tides/SKILL.md'", "---", True),
        ("cat tides/SKILL.md", "cat: No such file or directory", False),
        ("cat > tides/SKILL.md", "", False),
        ("ls", "tides/SKILL.md", False),
    ],
)
def test_on_codex_a_load_is_a_command_that_reads_the_skill(project, command, response, is_load):
    mailbox.set_skill_note(project.root, "*", "A first observation")
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": response}
    assert bool(call_hook(project, "PostToolUse", "codex", **call)) == is_load
    assert [event["skill"] for event in events(project)] == ["tides"] * is_load


@pytest.mark.parametrize(
    "settings", ["loop:\n  autonomy: off  # now", '{"loop": {"autonomy": "off"}}']
)
def test_with_autonomy_off_it_does_nothing(project, settings):
    mailbox.set_context(project.root, "rows", "Be brief")
    project.write("probe.yaml", settings)
    before = set(project.root.rglob("*"))
    for event in ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop"):
        assert call_hook(project, event, transcript_path="log", **LOAD) is None
    assert set(project.root.rglob("*")) == before


def test_it_ignores_other_projects_sessions_and_input_that_it_cannot_use(project, tmp_path):
    mailbox.set_context(project.root, "rows", "Be brief")
    assert call_hook(project, "SessionStart", cwd=tmp_path) is None
    assert call_hook(project, "PostToolUse", tool_name=3, tool_input=[]) is None
    for given in (b"", b"\xff", b"[]", b"[" * 100_000):
        done = subprocess.run(
            [*HARNESS, "hook", "codex", "--root", project.root], input=given, capture_output=True
        )
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert not events(project)


def test_with_a_folder_that_cannot_be_written_it_still_answers_and_never_waits(project):
    mailbox.set_context(project.root, "rows", "Be brief")
    mailbox.set_skill_note(project.root, "tides", "Not for moons")
    mailbox.set_skill_wait(project.root, 600_000)
    for folder in ("events", "told", "running"):  # A file in its place stops root too.
        project.write(f"{mailbox.MAILBOX}/{folder}", "")
    assert "Be brief" in call_hook(project, "SessionStart")
    assert "Not for moons" in call_hook(project, "PostToolUse", **LOAD)
    assert call_hook(project, "Stop", transcript_path="log") is None
    shutil.rmtree(project.root / ".harness")
    assert call_hook(project, "SessionStart") is None


@pytest.mark.usefixtures("no_worker")
def test_it_imports_only_the_standard_library(project):
    mailbox.set_skill_wait(project.root, 1)
    code = (
        "import sys; before = set(sys.modules); from harness.__main__ import main; main(); "
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    call = {"tool_name": "Bash", "tool_input": {"command": "cat a/SKILL.md"}}
    for event in ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop"):
        given = {"hook_event_name": event, "cwd": str(project.root), "transcript_path": "log"}
        argv = [sys.executable, "-c", code, "hook", "codex", "--root", project.root]
        names = subprocess.check_output(argv, input=json.dumps(given | call), text=True).split()
        assert set(names) - sys.stdlib_module_names == {"harness"}
        assert not {"sqlite3", "asyncio", "subprocess", "pathlib"} & set(names)
    assert len(events(project)) == 3


def test_a_killed_worker_loses_no_turn_of_two_sessions_and_the_next_one_ends(project):
    def turn(session):
        call_hook(project, "UserPromptSubmit", session=session)
        assert turn_is_running(project.root)
        call_hook(project, "Stop", session=session, transcript_path=write_log(project, session))

    def turns_observed():
        return project.run("status", "--json").json["turns"]

    # Held up by this lock, the worker is killed in the middle of its events.
    with in_turn(project.root / ".harness", "memory"):
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(turn, ["one", "two"]))
        live.wait_until(turns_observed)
        (worker,) = live.wait_until(lambda: len(found := workers(project)) == 1 and found)
        os.kill(worker.pid, signal.SIGKILL)
        live.wait_until(lambda: not workers(project))
    assert len(events(project)) == 2

    project.write(f"{mailbox.MAILBOX}/events/0", "not an event")
    turn("three")
    live.wait_until_handled(project)
    assert (turns_observed(), turn_is_running(project.root)) == (3, False)
    assert "Turns observed: 3" in call_hook(project, "UserPromptSubmit")
    live.leave(project)
    live.wait_until(lambda: not workers(project))
