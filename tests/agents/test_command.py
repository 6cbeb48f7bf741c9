import json

import pytest

from harness.sandbox.streams import OUTPUT_CAP
from tests.sandbox.support import (
    TASKS,
    either_sandbox,  # noqa: F401
    outputs,
    probe_trials,
    set_up,
    shell_project,
)


@pytest.mark.usefixtures("either_sandbox")
def test_each_arm_gets_its_own_files_and_prompt_in_fresh_folders(project):
    script = """
        cat "$HARNESS_PROMPT_FILE" "$HARNESS_DIR/prompt.md" NOTES.md
        ls "$HARNESS_DIR" | grep -e suites -e probe.yaml
        find . "$HOME" "$TMPDIR" -name left
        touch left "$HOME/left" "$TMPDIR/left"
    """
    shell_project(project, script, {"NOTES.md": "notes"}, harness={"files": ["NOTES.md"]})
    assert outputs(project) == {"Old promptOld promptnotes", "New promptNew promptnotes"}


def test_a_conversation_keeps_its_workspace_and_gets_its_history(project):
    script = 'cat >> said; cat said; echo; cat "$HARNESS_MESSAGES_FILE"'
    history = [{"role": "user", "content": "earlier"}, {"role": "assistant", "content": "yes"}]
    shell_project(project, script, task={"input": "one", "messages": history, "turns": ["two"]})
    trial = probe_trials(project)[0]
    said, messages = trial["output"].split("\n")
    assert said == "onetwo"
    assert [m["content"][:3] for m in json.loads(messages)] == ["ear", "yes", "one", "one"]
    assert [step["kind"] for step in trial["transcript"]["steps"]] == ["user", "assistant"] * 2


def test_an_unconfined_program_that_saves_its_history_reaches_no_other_trial(project):
    shell_project(project, 'cat "$HARNESS_MESSAGES_FILE"; echo "[1]" > "$HARNESS_MESSAGES_FILE"')
    assert outputs(project, HARNESS_SANDBOX="none") == {"[]"}


def test_a_long_input_and_a_long_output_pass_whole(project):
    script = """
        case $(wc -c | tr -d ' ') in 200000) head -c 2000000 /dev/zero | tr '\\0' x;; esac
        echo ok
    """
    shell_project(project, script)
    tasks = [{"id": f"t{n}", "input": "x" * (200_000 if n == 0 else n)} for n in range(TASKS)]
    checks = [{"run": 'test $(wc -c < "$OUTPUT_FILE") -eq 2000002'}]
    project.write("suites/s.yaml", {"tasks": tasks, "checks": checks})
    trials = probe_trials(project, HARNESS_SANDBOX="none")
    assert [trial["task"] for trial in trials if trial["score"]] == ["t0", "t0"]


@pytest.mark.e2e
def test_an_output_past_the_cap_is_cut_and_marked(project):
    script = f"""[ "$(cat)" = "input 0" ] && yes | head -c {2 * OUTPUT_CAP}; echo ok"""
    check = {"regex": r"\[\d+ bytes cut: the cap is \d+\]"}
    trials = probe_trials(shell_project(project, script, suite={"checks": [check]}))
    assert [trial["task"] for trial in trials if trial["score"]] == ["t0", "t0"]


def test_a_failing_program_scores_zero_with_the_end_of_its_stderr(project):
    script = 'echo ok; if grep -q New "$HARNESS_PROMPT_FILE"; then echo no disk >&2; exit 3; fi'
    failed = [trial for trial in probe_trials(shell_project(project, script)) if trial["error"]]
    assert len(failed) == TASKS
    assert {(t["score"], t["error"]) for t in failed} == {(0, "sh exited with code 3: no disk")}


def test_a_missing_program_is_refused_before_any_trial(project):
    ran = set_up(project, {"kind": "command", "run": ["no-such-agent"]}, {}).run("probe", ".")
    assert ran.code == 2
    assert "`run` names no-such-agent" in ran.stderr


def test_a_committed_script_runs_as_each_arm_has_it(project):
    project.write("agent", "#!/bin/sh\necho old")
    (project.root / "agent").chmod(0o755)
    set_up(project, {"kind": "command", "run": ["./agent"]}, {})
    assert outputs(project.write("agent", "#!/bin/sh\necho new")) == {"old", "new"}


def test_a_candidate_cannot_open_a_private_folder_by_naming_it(project, tmp_path, needs_sandbox):
    (tool := tmp_path / "private/bin/tool").parent.mkdir(parents=True)
    tool.touch(mode=0o755)
    ran = set_up(project, {"kind": "command", "run": [str(tool)]}, {}).run("probe", ".")
    assert ran.code == 2
    assert "which the sandbox hides" in ran.stderr


def test_the_report_says_when_trials_were_not_confined(project):
    ran = shell_project(project, "echo ok").probe(".", env={"HARNESS_SANDBOX": "none"})
    assert "process isolation alone" in project.report(ran)


def test_links_to_folders_among_the_named_files_are_followed(project):
    project.write({"real/a.md": "a", "real/b.md": "b", "conf/own": "c"})
    for link, target in {"alias": "real", "conf/more": "../real", "conf/broken": "gone"}.items():
        (project.root / link).symlink_to(target)
    script = 'cat alias/a.md "$HARNESS_DIR/alias/b.md" conf/own conf/more/a.md'
    shell_project(project, script, harness={"files": ["alias/a.md", "conf"]})
    assert outputs(project) == {"abca"}
