"""What the hosts can log and no recorded session shows."""

import json
from compression import zstd

import pytest

from harness.errors import UserError
from harness.transcripts.logs import read_transcript, read_turns
from harness.transcripts.tools import canonical_tool, files_read
from harness.transcripts.transcript import Step


@pytest.fixture
def log(tmp_path):
    """Appends records to one log, and returns its path."""

    def append(*records):
        with (tmp_path / "log").open("a") as file:
            file.writelines(json.dumps(record) + "\n" for record in records)
        return tmp_path / "log"

    return append


def dsh(kind, time=5, **data):
    return {"type": kind, "time": time, "data": data}


def dsh_turn(prompt, *records, time=5):
    said = dsh("user/message", time, content=prompt, source={"kind": "user"})
    return [dsh("turn/start", time), said, *records, dsh("turn/end", time, reason={})]


DSH = {"type": "session", "id": "s", "createdAt": 3}


def claude(kind, content, **fields):
    message = {"id": str(content), "content": content, "stop_reason": "end_turn"}
    return {"type": kind, "sessionId": "s", "message": message, **fields}


def claude_says(text, **fields):
    return claude("assistant", [{"type": "text", "text": text}], **fields)


def codex(record_type, kind, **payload):
    return {"type": record_type, "payload": {"type": kind, **payload}}


CODEX = [codex("session_meta", None, id="s"), codex("event_msg", "user_message", message="Go")]


def test_a_rating_after_the_turn_is_an_addendum_to_it(log):
    (turn,) = read_turns(log(DSH, *dsh_turn("Hi")))
    path = log(
        dsh("feedback/message-put", item={"messageId": "m", "rating": "negative"}),
        dsh("feedback/message-delete", messageId="m"),
    )
    (late,) = read_turns(path, turn.position)
    assert (late.addendum, late.number) == (True, 1)
    assert [step.text for step in late.steps] == ["negative", "withdrawn"]


def test_a_fork_does_not_repeat_its_parents_turns(log):
    path = log(DSH | {"isSeeded": True}, *dsh_turn("Old", time=1), *dsh_turn("New"))
    assert [turn.prompt for turn in read_turns(path)] == ["New"]


@pytest.mark.parametrize(
    ("tool", "text", "failure"),
    [
        ("bash", "no\n[exit code: 127]", "127"),
        ("bash", "[timed out after 60000ms]\n[killed by signal: SIGTERM]", "ERROR"),
        ("bash", "the docs say [exit code: 1] here", None),
        ("read", "1: [exit code: 1]", None),
    ],
)
def test_dsh_failures_are_read_from_the_result(log, tool, text, failure):
    call = dsh("tool/call", callId="c", name=tool, arguments="{}")
    result = dsh("tool/result", message={"toolCallId": "c", "content": text})
    (step,) = read_transcript(log(DSH, *dsh_turn("Go", call, result))).tool_calls
    assert step.failure == failure


def test_zstd_frames_may_split_a_line(log, tmp_path):
    data = log(DSH, *dsh_turn("One"), *dsh_turn("Two")).read_bytes()
    frames = [zstd.compress(data[start : start + 50]) for start in range(0, len(data), 50)]
    (tmp_path / "z").write_bytes(b"".join(frames) + b"torn")
    first, second = read_turns(tmp_path / "z")
    assert list(read_turns(tmp_path / "z", first.position)) == [second]


def test_claude_commands_and_interruptions_are_not_prompts(log):
    path = log(
        claude("user", "<command-name>/model</command-name>"),
        claude("user", "<local-command-stdout>Set</local-command-stdout>"),
        claude("user", "<command-name>/deploy</command-name><command-args>now</command-args>"),
        claude("user", "Base directory for this skill: /x/deploy", isMeta=True),
        claude("assistant", [{"type": "tool_use", "id": "t", "name": "Bash", "input": {}}]),
        claude("user", "[Request interrupted by user for tool use]"),
        claude("user", "No, half an emoji: \ud83d"),
        claude_says("Sorry"),
    )
    assert [turn.prompt for turn in read_turns(path)] == ["/deploy now", "No, half an emoji: ?"]
    assert read_transcript(path).skills_loaded == ["deploy"]


def test_a_claude_subagents_own_log_is_a_session_of_its_own(log):
    aside = {"isSidechain": True, "agentId": "a1"}
    (turn,) = read_turns(log(claude("user", "Look", **aside), claude_says("Found", **aside)))
    assert (turn.session, turn.position.delegated) == ("s/a1", True)


def test_each_command_of_a_codex_script_is_a_call(log):
    def ran(command, code):
        item = {"type": "CommandExecution", "id": command, "command": [command], "exit_code": code}
        return codex("event_msg", "item_completed", item=item)

    path = log(
        *CODEX,
        codex("response_item", "custom_tool_call", call_id="c", name="exec", input="…"),
        ran("make", 2),
        ran("cat skills/build/SKILL.md", 0),
        codex("response_item", "custom_tool_call_output", call_id="c", output="Script completed"),
    )
    calls = read_transcript(path).tool_calls
    assert [(step.failure, step.skill) for step in calls] == [("2", None), (None, "build")]


@pytest.mark.parametrize(
    ("output", "failure", "denied"),
    [
        ('{"output": "no", "metadata": {"exit_code": 2}}', "2", False),
        ("Exit code: 1\nWall time: 0 seconds\nOutput:\nno", "1", False),
        ("Process exited with code 0\nOutput:\nExit code: 1", None, False),
        ("apply_patch verification failed: no such line", "ERROR", False),
        ("Command blocked by PreToolUse hook: no", "ERROR", True),
        ("exec command rejected by user", "ERROR", True),
    ],
)
def test_codex_failures_are_read_from_the_output(log, output, failure, denied):
    path = log(
        *CODEX,
        codex("response_item", "function_call", call_id="c", name="shell", arguments="{}"),
        codex("response_item", "function_call_output", call_id="c", output=output),
    )
    (step,) = read_transcript(path).tool_calls
    assert (step.failure, step.denied) == (failure, denied)


def test_conversations_are_read_however_they_are_laid_out(log, tmp_path):
    messages = [
        {"role": "system", "content": "Be kind"},
        {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
        {"role": "assistant", "content": "Hello"},
    ]
    layouts = {
        "list": json.dumps(messages),
        "wrapped": "\ufeff" + json.dumps({"messages": messages}, indent=1),
        "lines": "\n".join(map(json.dumps, messages)),
    }
    for name, text in layouts.items():
        (tmp_path / name).write_text(text)
        assert [turn.prompt for turn in read_turns(tmp_path / name)] == ["Hi"], name
    first, second = read_turns(log({"messages": messages}, {"messages": messages}))
    assert first.session != second.session


@pytest.mark.parametrize(
    "data", [b"", b"a,b\n1,2\n", b'{"a": 1}', b"[" * 5000, b"\x28\xb5\x2f\xfd"]
)
def test_what_is_no_log_is_refused_by_name(tmp_path, data):
    (tmp_path / "notes").write_bytes(data)
    with pytest.raises(UserError, match="notes: holds no turn in a known format"):
        read_transcript(tmp_path / "notes")


def test_tools_have_one_name():
    assert {canonical_tool(name) for name in ("Bash", "bash", "exec_command", "shell")} == {"bash"}


@pytest.mark.parametrize(
    ("command", "read"),
    [
        ("sed -n '1,200p' calc.py", ["calc.py"]),
        ("cd x && cat 'a b.md' c.md | head -n 20", ["a b.md", "c.md"]),
        ("sed -i s/a/b/ SKILL.md; cat > SKILL.md", []),
        ("ls SKILL.md", []),
    ],
)
def test_commands_that_read_files(command, read):
    assert files_read(Step(kind="tool", tool="exec_command", arguments={"cmd": command})) == read


def test_an_editors_context_is_no_part_of_the_prompt(log):
    parts = [
        "<ide_opened_file>a.py</ide_opened_file>",
        "<system-reminder>x</system-reminder>",
        "Go",
    ]
    prompt = claude("user", [{"type": "text", "text": text} for text in parts])
    assert [turn.prompt for turn in read_turns(log(prompt, claude_says("Done")))] == ["Go"]


@pytest.mark.parametrize(
    "exchange",
    [
        [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "ls"}]},
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "c", "is_error": 1}],
            },
        ],
        [
            {"type": "function_call", "call_id": "c", "name": "ls", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "c", "output": "Error: no"},
        ],
    ],
)
def test_calls_in_anthropics_messages_and_in_responses_items(log, exchange):
    ends = [{"role": "user", "content": "Go"}, {"role": "assistant", "content": "Done"}]
    (turn,) = read_turns(log([ends[0], *exchange, ends[1]]))
    assert [(step.tool, step.failure) for step in turn.steps if step.tool] == [("ls", "ERROR")]
