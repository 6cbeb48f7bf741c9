import json
import os
import shutil
import time
from compression import zstd
from multiprocessing.context import SpawnProcess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.loop import observe as observing
from harness.loop.observations import Observations
from harness.probing.project import Project
from harness.transcripts import logs as reading
from tests.support.logs import HOSTS, Call, Said, bash, claude_code, dsh, in_order, lines, read

TOTALS = ("turns", "tool_calls", "failures", "corrections", "skill_loads")
NOTHING = (0, 0, 0, 0, 0)
# Counted in the logs themselves, apart from the readers.
SHARED = {
    "atif/openhands*": (1, 2, 0, 0, 0),
    "atif/terminus*": (1, 0, 0, 0, 0),
    "claude-code/1af7*": (1, 12, 1, 0, 0),
    "claude-code/fe5e*": (2, 167, 23, 0, 0),
    "codex/*79de*": (1, 0, 0, 0, 0),
    "codex/*79ee*": (1, 1, 0, 0, 0),
    "codex/rollout-subagents.jsonl": (1, 8, 0, 0, 0),
    "openai-messages/mini*": (1, 10, 2, 0, 0),
    # Two messages open with "Actually". "No, that's all for now" is polite.
    "openai-messages/tau*": (207, 234, 16, 2, 0),
    "recorded/*/api-401.*": (1, 0, 0, 0, 0),
    "recorded/*/compaction.s*": (1, 3, 0, 0, 0),
    "recorded/*/compaction.turn1*": (1, 3, 0, 0, 0),
    "recorded/*/compaction.turn2*": NOTHING,
    "recorded/*/denied.*": (1, 1, 1, 0, 0),
    "recorded/codex/denied.stream*": (1, 0, 0, 0, 0),
    "recorded/*/fix-test*.session*": (2, 8, 1, 1, 1),
    # A host's stdout has no prompts, so it shows no correction.
    "recorded/*/fix-test*.turn1*": (1, 5, 1, 0, 1),
    "recorded/*/fix-test*.turn2*": (1, 3, 0, 0, 0),
}


def observe(project, *logs, env=None):
    ran = project.run("observe", *logs, "--json", env=env)
    assert ran.code == 0, ran.stderr
    return tuple(ran.json[name] for name in TOTALS)


def stored(project, source="session"):
    with Project.find(project.root, required=False).store() as store:
        return Observations(store).recent(1000, source)[::-1]


def story():
    return in_order(
        [
            Said("Fix  the\ntest.", [bash("pytest", 1), read("/project/a.py"), read("b.py")]),
            Said("No, the other one.", [bash("pytest")]),
            Said("No problem. Now commit it.", [bash("git commit")]),
        ]
    )


def test_every_shared_log_gives_its_totals(project, shared):
    folder = shared / "transcripts"
    expected = {path: totals for glob, totals in SHARED.items() for path in folder.glob(glob)}
    found = {}
    for log in folder.rglob("*.json*"):
        shutil.rmtree(project.root / ".harness", ignore_errors=True)
        found[log] = observe(project, log)
    assert found == expected


@pytest.mark.parametrize("streams_first", [True, False])
def test_a_sessions_stream_and_its_log_are_the_same_turns(project, shared, streams_first):
    logs = sorted((shared / "transcripts/recorded").glob("*/*"))
    logs.sort(key=lambda log: ("stream" in log.name) != streams_first)
    assert observe(project, *logs) == (17, 44, 7, 4, 4)
    assert all(turn.task for turn in stored(project))


@pytest.mark.parametrize("host", HOSTS)
def test_a_turn_becomes_facts(project, host):
    project.write("log", lines(HOSTS[host](story())))
    assert observe(project, "log") == (3, 5, 1, 1, 0)
    first, second, _ = stored(project)
    assert (first.task, first.prompt, first.turn) == ("Fix the test.", "Fix  the\ntest.", 1)
    assert [tool.lower() for tool in first.sequence] == ["bash", "read"]
    assert (list(first.tools.values()), first.failures[0].code) == ([1, 2], "1")
    assert (first.corrected, second.corrected) == (True, False)
    assert first.reads == {"a.py": 1, "b.py": 1}
    assert first.duration_ms > 0
    assert first.prompt_tokens == (400 if host == "claude-code" else None)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.sampled_from(list(HOSTS)), st.lists(st.floats(0.3, 1), max_size=6))
def test_a_growing_log_and_its_copies_add_up_to_the_whole(tmp_path_factory, host, shares):
    folder = tmp_path_factory.mktemp("growing")
    project, data = Project.find(folder, required=False), lines(HOSTS[host](story()))
    added = []
    for share in [*sorted(shares), 1]:
        (folder / "log").write_bytes(data[: int(len(data) * share)])
        (copy := folder / f"copy-{share}").write_bytes(data[: int(len(data) * share * share)])
        added += [observing.observe(project, [folder / "log"])]
        added += [observing.observe(project, [copy])] if share > 0.6 else []
    assert [sum(getattr(each, name) for each in added) for name in TOTALS] == [3, 5, 1, 1, 0]


def test_a_correction_counts_while_its_own_turn_still_runs(project):
    turns = in_order([Said("Go."), Said("Wrong file.", [bash("ls")], reply=None)])
    assert observe(project.write("log", lines(dsh(turns[:1]))), "log") == (1, 0, 0, 0, 0)
    assert observe(project.write("log", lines(dsh(turns))), "log") == (0, 0, 0, 1, 0)


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_a_resumed_session_that_repeats_its_history_adds_only_the_rest(project, host):
    turns = story()
    project.write({"a": lines(HOSTS[host](turns[:1], "a")), "b": lines(HOSTS[host](turns, "b"))})
    assert observe(project, "a") == (1, 3, 1, 0, 0)
    assert observe(project, "b") == (2, 2, 0, 1, 0)
    assert {turn.session for turn in stored(project)} == {"a"}


def test_another_log_under_the_same_name_is_read_from_its_start(project):
    for session in "ab":
        project.write("log", lines(claude_code(story(), session)))
        assert observe(project, "log")[0] == 3


def test_a_saved_conversation_may_go_on_or_be_replaced(project):
    def said(*texts):
        roles = ("user", "assistant")
        return [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)]

    assert observe(project.write("a.json", said("Hi", "Hello")), "a.json")[0] == 1
    longer = said("Hi", "Hello", "不对", "Sorry")
    assert observe(project.write("a.json", longer), "a.json") == (1, 0, 0, 1, 0)
    assert observe(project.write("copy.json", longer), "copy.json") == NOTHING
    assert observe(project.write("a.json", said("Hi", "Good day")), "a.json")[0] == 1


def test_a_second_pass_reads_only_from_the_last_turn_on(project, monkeypatch):
    turns = in_order([Said(f"Task {number}") for number in range(50)])
    observe(project.write("log", lines(claude_code(turns[:-1]))), "log")
    parsed = []
    monkeypatch.setattr(reading, "parse", lambda line: parsed.append(line) or json.loads(line))
    assert (observe(project, "log"), parsed) == (NOTHING, [])
    assert observe(project.write("log", lines(claude_code(turns))), "log")[0] == 1
    assert len(parsed) == 4


def test_processes_that_race_or_are_killed_count_each_turn_once(project):
    turns = in_order([Said(f"Task {number}", [bash("ls")]) for number in range(1500)])
    project.write("log", lines(claude_code(turns)))
    racing = [project.start("observe", "log", "--json") for _ in range(2)]
    assert sum(json.loads(each.communicate()[0])["turns"] for each in racing) == 1500
    shutil.rmtree(project.root / ".harness")
    with project.start("observe", "log") as killed:
        while killed.poll() is None and not stored(project):
            time.sleep(0.01)
        killed.kill()
    observe(project, "log")
    assert project.run("status", "--json").json["turns"] == 1500


@pytest.mark.parametrize("is_killed", [False, True])
def test_workers_share_a_backlog_and_none_is_needed(project, monkeypatch, is_killed):
    start = SpawnProcess.start
    if is_killed:
        monkeypatch.setattr(SpawnProcess, "start", lambda worker: (start(worker), worker.kill()))
    monkeypatch.setattr(observing, "BACKLOG_BYTES", 0)
    project.write({f"logs/{n}.jsonl": lines(dsh(story(), f"s{n}")) for n in range(3)})
    found = Project.find(project.root, required=False)
    added = observing.observe(found, [project.root / "logs"], workers=1)
    assert (added.turns, added.logs) == (9, 3)


def test_with_no_argument_only_this_projects_logs_are_found(project, tmp_path):
    home, root = tmp_path / "home", project.root
    for name, cwd in {"own": root, "below": root / "src", "other": f"{root}-2"}.items():
        slug = str(cwd).replace("/", "-").replace("_", "-")
        paths = {
            "claude-code": f".claude/projects/{slug}/{name}.jsonl",
            "codex": f".codex/sessions/2026/01/02/rollout-{name}.jsonl",
            "dsh": f".dsh/sessions/-{slug}--/{name}/session.v4.jsonl.zstd",
        }
        for host, path in paths.items():
            data = lines(HOSTS[host]([Said(name)], host + name, cwd))
            (home / path).parent.mkdir(parents=True, exist_ok=True)
            (home / path).write_bytes(zstd.compress(data) if host == "dsh" else data)
    assert "No session" in project.run("observe").stdout
    unset = dict.fromkeys(["DSH_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"], "")
    assert observe(project, env={"HOME": str(home), **unset})[0] == 6
    assert {turn.task for turn in stored(project)} == {"own", "below"}


def test_a_turn_keeps_the_commit_that_it_began_on(project, monkeypatch):
    commits = []
    for at in (1_600_000_000, 1_700_000_030):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{at} +0000")
        commits.append(project.commit().git("rev-parse", "HEAD").strip())
    observe(project.write("log", lines(dsh(story(), cwd=project.root))), "log")
    assert [turn.commit for turn in stored(project)] == [commits[0], commits[1], commits[1]]


def test_no_secret_reaches_any_file(project):
    known, shaped = "plain-words-from-the-environment", "ghp_" + "a1B2" * 9
    at_the_cut = "x" * 280 + f" {shaped}"
    calls = [
        bash(at_the_cut),
        Call("Write", {"file_path": "a"}),
        Call("mcp__notes__add", {"text": f"Keys\nsk-{'a1B2' * 9}"}),
        bash("env", 1, f"{known} {shaped}"),
    ]
    calls += [bash(f"echo {known}", 1, "y" * 900 + f"\nDB_PASSWORD=hunter2\n{'z' * 290}")]
    turns = [Said(f"{'w' * 190} {shaped}", calls, f"Used {known}"), Said(f"No, use {shaped}")]
    project.write("log", lines(claude_code(in_order(turns))))
    observe(project, "log", env={"MY_TOKEN": known})
    files = [path for path in (project.root / ".harness").rglob("*") if path.is_file()]
    written = b"".join(path.read_bytes() for path in files)
    assert b"[masked]" in written
    assert not any(secret in written for secret in (b"plain-words", b"ghp_", b"sk-", b"hunter2"))


def test_odd_values_and_file_names_stop_no_log(project):
    deep = json.loads('{"a":' * 300 + "1" + "}" * 300)
    calls = [Call("mcp__a", deep), Call("mcp__b", {"id": 10**30, "text": "\ud83d"})]
    said = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    project.write("logs/a.jsonl", lines(claude_code([Said("Go", calls)])))
    project.write("logs/b.json", lines([[said[0] | {"extra": deep}, said[1]]]))
    project.write(os.fsdecode(b"logs/\xff.jsonl"), lines(said))
    huge = lines(claude_code([Said("Go", calls)], deep)).replace(b":100,", b":%d," % 2**63)
    assert observe(project.write("logs/c.jsonl", huge), "logs") == (4, 4, 0, 0, 0)


def test_a_probes_trials_are_kept_apart(quiz):
    quiz.patch("better", {"prompt.md": "Skill 100."})
    ran = quiz.probe()
    trials, folder = len(quiz.trials(ran)), Path(ran.json["report"]).parent
    assert observe(quiz, f"{folder}/trials.jsonl")[0] == trials
    quiz.probe()
    assert observe(quiz, "reports") == NOTHING
    assert (stored(quiz), len(stored(quiz, "probe"))) == ([], trials)
    assert not (quiz.root / ".harness/MEMORY.md").exists()
    assert quiz.run("memory", "search", "--json").json["hits"] == []
    assert quiz.run("memory", "search", "--probes", "--json").json["hits"]
    assert "From a probe's trials" in quiz.run("diagnose").stdout


def test_what_is_no_log_is_refused_when_named_and_skipped_when_found(project):
    project.write({"logs/a.json": {"a": 1}, "logs/b.jsonl": lines(dsh(story()))})
    for name, cause in {"logs/a.json": "known format", "absent": "no such file"}.items():
        ran = project.run("observe", name)
        assert (ran.code, name in ran.stderr, cause in ran.stderr) == (2, True, True)
    ran = project.run("observe", "logs", "--json")
    assert (ran.code, ran.json["turns"], len(ran.json["skipped"])) == (0, 3, 1)


def test_a_file_with_a_conversation_on_each_line_is_read_on_from_its_last(project, monkeypatch):
    chat = {"messages": [{"role": role, "content": "Hi"} for role in ["user", "assistant"] * 2]}
    assert observe(project.write("log.jsonl", [chat] * 20), "log.jsonl")[0] == 40
    parsed = []
    monkeypatch.setattr(reading, "parse", lambda line: parsed.append(line) or json.loads(line))
    assert observe(project.write("log.jsonl", [chat] * 21), "log.jsonl")[0] == 2
    assert len(parsed) == 2
