"""The whole loop on the built-in agent: fail, diagnose, propose, probe, go live, roll back."""

import json

import pytest

from harness.probing.held_out import is_in_view
from harness.store import mailbox
from tests.support.loop_story import (
    ROW,
    SESSIONS,
    add_turns,
    is_proposer,
    story_files,
    story_script,
)

AGENT = {"kind": "tools", "model": "openai/gpt-4o-mini"}
JOURNAL = ".harness/journal.md"
SETTINGS = "# Mine.\r\nagent: {kind: tools, model: 'openai/gpt-4o-mini'}   # as it is\r\n"


def sessions(project, count, result):
    """Logs of sessions with one call of bash each, observed as a user would have them."""
    logs = []
    for _ in range(count):
        number = next(SESSIONS)
        command = {"name": "bash", "arguments": json.dumps({"command": "make-tests"})}
        messages = [
            {"role": "user", "content": f"Test my branch {number}."},
            {"role": "assistant", "tool_calls": [{"id": "1", "function": command}]},
            {"role": "tool", "tool_call_id": "1", "content": result},
            {"role": "assistant", "content": "That is all."},
        ]
        logs.append(project.root.with_name(f"session-{number}.json"))
        logs[-1].write_text(json.dumps(messages))
    assert project.run("observe", *logs, "--json").json["turns"] == count


@pytest.mark.usefixtures("needs_sandbox")
def test_a_failure_is_mended_and_the_change_is_rolled_back_when_turns_get_worse(project, model):
    model.script = story_script()
    project.commit(story_files(AGENT, watch_turns=6) | {"harness.yaml": SETTINGS.encode()})
    before = project.git("rev-parse", "HEAD^{tree}")
    failure = "make-tests: command not found\n[exit code: 127]"
    sessions(project, 7, "all green")
    sessions(project, 4, failure)
    assert project.run("diagnose", "--json").json["findings"][0]["id"] == "tool-failures:bash"

    outcome = project.run("loop", "--json").json
    assert (outcome["kind"], outcome["verdict"]) == ("probed", "improved"), outcome
    assert outcome["applied"] == project.git("rev-parse", "HEAD").strip()
    (shown,) = [request.text for request in model.requests if is_proposer(request)]
    assert "command not found" in shown
    trials = (project.root / outcome["report"]).with_name("trials.jsonl").read_text()
    for trial in map(json.loads, trials.splitlines()):
        assert not is_in_view(trial["task"])
        assert trial["input"] not in shown
    assert mailbox.contexts(project.root)["rows"] == ROW
    (notice,) = mailbox.take_notices(project.root)
    assert ROW in notice
    assert "6 turns" in notice
    assert (project.root / "harness.yaml").read_bytes().startswith(SETTINGS.encode())
    assert project.git("status", "--porcelain") == ""

    sessions(project, 6, failure)
    assert (project.root / "harness.yaml").read_bytes() == SETTINGS.encode()
    assert project.git("rev-parse", "HEAD^{tree}") == before
    assert "rows" not in mailbox.contexts(project.root)
    (notice,) = mailbox.take_notices(project.root)
    assert "failure rate rose from 36.4% to 100.0%" in notice
    assert "36.4% to 100.0%" in project.read(JOURNAL)
    assert "Reverted Name the test command" in project.read(".harness/lessons.md")


@pytest.mark.usefixtures("needs_sandbox")
def test_a_toggle_is_not_passed_off_as_live(project, model):
    def script(request):
        if is_proposer(request):
            return json.dumps(
                {"title": "No shell", "reason": "It fails.", "tools": {"bash": False}}
            )
        return "No idea" if "bash" in request.tools else "all green"

    model.script = script
    ran = add_turns(project.commit(story_files(AGENT)), 3, failing=True).run("loop")
    for told in (ran.stdout, *mailbox.take_notices(project.root), project.read(JOURNAL)):
        assert "not live" in told and "Turn `bash` off in your host" in told
    add_turns(project, 12, steps=9).run("observe", "candidates")
    (notice,) = mailbox.take_notices(project.root)
    assert "Rolled back" in notice and "Turn `bash` back to its default" in notice
