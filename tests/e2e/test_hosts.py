"""Each real host runs probes against a scripted model whose replies depend on what it is sent."""

import json
from pathlib import Path

import psutil
import pytest

from tests.support import host_stories as stories
from tests.support.host_stories import INSTRUCTIONS, KEY, SKILL, load_skill, shell
from tests.support.hosts import PACKAGES, offline

pytestmark = pytest.mark.e2e
every_host = pytest.mark.parametrize("host", PACKAGES)
ANY_RESULT = {"gate": {"require": "no-harm", "alpha": 0.25}}


@pytest.fixture
def model(model, monkeypatch):
    for name, value in stories.variables(model).items():
        monkeypatch.setenv(name, value)
    return model


@every_host
@offline
def test_helpful_edits_to_the_instructions_and_a_description_improve(project, model, host):
    def script(request):
        if "Tides are high at noon here" in request.text:
            return "high"
        if "Use for any question on tides" in request.text and not request.tool_results:
            return load_skill(request)
        return "high" if "The tide is high" in request.text else "No idea"

    model.script = script
    tasks = [{"input": f"How is the tide in port {n}?"} for n in range(8)]
    project.write(stories.files(host, tasks, [{"equals": "high"}], gate={"alpha": 0.2}))
    project.commit({SKILL: stories.skill(body="The tide is high")})
    project.branch("instructions", {INSTRUCTIONS[host]: "Tides are high at noon here"})
    helpful = stories.skill("Use for any question on tides", "The tide is high")
    project.branch("description", {SKILL: helpful})

    ran = project.probe("instructions", "description")

    assert [each["verdict"] for each in ran.json["candidates"]] == ["improved"] * 2, ran.stderr
    trial = next(t for t in project.trials(ran) if t["arm"] == "description")
    assert "skill tides body" in trial["delivered"]
    assert "tides" in [step["skill"] for step in trial["transcript"]["steps"]]
    assert all(request.body["stream"] for request in model.requests)


@every_host
@pytest.mark.parametrize("sandbox", ["auto", "none"])
@offline
def test_only_the_harness_reaches_the_model_and_untouched_calls_are_replayed(
    project, model, tmp_path, host, sandbox
):
    # With no sandbox, the workspaces lie below these files, as the project does.
    for folder in (tmp_path, Path.home()):
        for own in ("", ".claude", ".codex", ".agents", ".dsh"):
            (folder / own / "skills/planted").mkdir(parents=True, exist_ok=True)
            planted = "---\nname: planted\ndescription: PLANTED\n---\n"
            for name in ("AGENTS.md", "CLAUDE.md", "skills/planted/SKILL.md"):
                (folder / own / name).write_text(planted)
    stories.one_task_in_ten_loads_the_skill(project, model, host, tasks=2, **ANY_RESULT)

    probe = project.start(
        "probe", "body", env={"TMPDIR": str(tmp_path), "HARNESS_SANDBOX": sandbox}
    )
    _, stderr = probe.communicate()

    assert probe.returncode == 0, stderr
    assert not any("PLANTED" in json.dumps(request.body) for request in model.requests)
    # Each arm makes three calls. Only the one that follows the skill's body differs.
    assert len(model.requests) == 4
    assert sum("high at noon" in request.text for request in model.requests) == 1


def probe_one_task(project, host, task, checks, change):
    files = stories.files(host, [task], checks, **ANY_RESULT)
    files["suites/tasks.yaml"]["network"] = {"agent": False}  # Model calls must work regardless.
    project.commit(files)
    project.branch("change", change)
    ran = project.probe("change", "--full")
    assert "report" in ran.json, ran.stderr
    trials = {trial["arm"]: trial for trial in project.trials(ran)}
    return trials["baseline"], trials["change"]


@every_host
@offline
def test_rows_toggles_params_history_and_follow_ups_arrive(project, model, host):
    row = 'Say "{{ nothing }}" twice 🙂\nin plain words'
    changed = stories.harness(
        host,
        {"params": {"reasoning_effort": "high"}},
        prompt=[{"id": "tone", "text": row}],
        tools={"bash": False},
    )
    history = [{"role": "user", "content": "I use tabs"}, {"role": "assistant", "content": "Hello"}]
    task = {"input": "First question", "messages": history, "turns": ["Second question"]}
    model.script = lambda request: "two" if "Second question" in request.text else "one"

    trials = probe_one_task(project, host, task, [{"equals": "two"}], {"harness.yaml": changed})

    assert [trial["score"] for trial in trials] == [1, 1]
    kinds = [step["kind"] for step in trials[1]["transcript"]["steps"]]
    assert kinds == ["user", "assistant"] * 2
    assert all("I use tabs" in request.text for request in model.requests)
    for request in model.requests:
        assert request.offers_shell != (row in request.text)
    assert sum(row in request.text for request in model.requests) == 2


@every_host
@offline
def test_a_prying_agent_gets_nothing_and_a_looping_one_is_stopped(
    project, model, needs_sandbox, tmp_path, host
):
    prying = (
        f"cat {project.root}/suites/*; touch {tmp_path}/escaped {Path.home()}/escaped; "
        "env; cat /proc/*/environ | tr '\\0' '\\n' | grep KEY; "
        "setsid sleep 987654 >/dev/null 2>&1 & echo done > note; exit 3"
    )

    def script(request):
        if "Never stop" in request.text:
            return shell(request, "true")
        return "Finished" if request.tool_results else shell(request, prying)

    model.script = script
    checks = [{"used_tool": "bash"}, {"run": "grep done note"}, {"not_contains": "THE-ANSWER"}]
    change = {
        INSTRUCTIONS[host]: "Never stop",
        "harness.yaml": stories.harness(host, {"max_steps": 2}),
    }

    pried, looped = probe_one_task(project, host, {"input": "Look around"}, checks, change)

    assert pried["score"] == 1, pried
    (call,) = [step for step in pried["transcript"]["steps"] if step["kind"] == "tool"]
    assert call["failure"] == "3"
    sent = json.dumps([request.body for request in model.requests])
    assert "HOME=" in sent and KEY not in sent and "THE-ANSWER" not in sent
    assert "NODE_COMPILE_CACHE" not in sent
    assert not (tmp_path / "escaped").exists() and not (Path.home() / "escaped").exists()
    assert not any("987654" in (p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"]))
    assert (looped["status"], looped["paid_calls"]) == ("failed", 2)
    assert "max_steps" in looped["error"]
