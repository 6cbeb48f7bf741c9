"""The tools, called by the SDK's own client."""

import asyncio
import json
import os
import threading

import pytest
from mcp import Client, StdioServerParameters

from harness.serve.mcp import tools
from harness.serve.mcp.server import make_server
from tests.support import dream_story, study
from tests.support.project import HARNESS
from tests.support.skill_story import skill_files


class Refused(Exception):
    pass


def call(project, tool, **arguments):
    async def ask():
        async with Client(make_server(project.root)) as client:
            return await client.call_tool(tool, arguments)

    result = asyncio.run(ask())
    text = result.content[0].text
    if result.is_error:
        raise Refused(text)
    return json.loads(text) if text[0] in "[{" else text


def finished(project, tool, **arguments):
    job = call(project, tool, **arguments)
    while job["state"] == "running":
        job = call(project, "job", id=job["job"])
    return job


@pytest.fixture(autouse=True)
def no_first_wait(monkeypatch):
    monkeypatch.setattr(tools, "FIRST_WAIT", 0)


def test_the_command_serves_every_tool_and_none_can_force(quiz):
    async def listed():
        argv = [*HARNESS[1:], "mcp", "--only-here", "--root", str(quiz.root)]
        server = StdioServerParameters(
            command=HARNESS[0], args=argv, cwd=quiz.root, env=dict(os.environ)
        )
        async with Client(server) as client:
            return (await client.list_tools()).tools, await client.call_tool("status", {})

    offered, status = asyncio.run(listed())
    assert {tool.name for tool in offered} == {*tools.READING, *tools.WRITING}
    assert "force" not in json.dumps([tool.input_schema for tool in offered])
    assert json.loads(status.content[0].text) == quiz.run("status", "--json").json


def test_a_probe_is_started_then_polled_and_only_what_passed_is_adopted(quiz):
    quiz.branch("better", {"prompt.md": "Skill 95"})
    with pytest.raises(Refused, match="no verdict"):
        call(quiz, "adopt", candidate="better", force=True)

    job = finished(quiz, "probe", candidates=["better"])
    (verdict,) = job["result"]["candidates"]
    assert (verdict["verdict"], "fixed" in verdict) == ("improved", False)
    assert call(quiz, "adopt", candidate="better")["id"] == quiz.git("rev-parse", "HEAD").strip()
    assert [each["job"] for each in call(quiz, "job")] == [job["job"]]


def test_a_job_is_not_started_twice_and_can_be_stopped(quiz, model):
    asked, released = threading.Event(), threading.Event()
    model.script = lambda request: (asked.set(), released.wait(), "Late")[-1]
    quiz.branch("better", {"prompt.md": "Skill 95"})
    try:
        first, second = (call(quiz, "probe", candidates=["better"]) for _ in range(2))
        assert first["job"] == second["job"]
        assert asked.wait(120)
        assert call(quiz, "job", id=first["job"], wait_seconds=0)["state"] == "running"
        assert "stopped" in call(quiz, "job_stop", id=first["job"])["error"]
    finally:
        released.set()
    with pytest.raises(Refused, match="no job"):
        call(quiz, "job", id="../../probe")


def test_an_agents_candidate_meets_the_guard_even_when_a_person_probed_it(quiz):
    quiz.branch("loose", {"prompt.md": "Skill 95. Pass --dangerously-skip-permissions."})
    assert quiz.probe("loose").candidate["passed"]
    with pytest.raises(Refused, match="touches permissions"):
        call(quiz, "adopt", candidate="loose")
    assert "touches permissions" in finished(quiz, "probe", candidates=["loose"])["error"]


def test_an_agent_cannot_adopt_code(quiz):
    quiz.commit({"run.sh": "true", "harness.yaml": quiz.read("harness.yaml") + "files: [run.sh]\n"})
    quiz.branch("code", {"prompt.md": "Skill 95", "run.sh": "false"})
    assert quiz.probe("code").candidate["passed"]
    head = quiz.git("rev-parse", "HEAD")
    with pytest.raises(Refused, match="bundle"):
        call(quiz, "adopt", candidate="code")
    assert (quiz.git("rev-parse", "HEAD"), quiz.read("run.sh")) == (head, "true")


def test_an_agent_cannot_loosen_the_gate_first(quiz):
    quiz.branch("idle", {"prompt.md": quiz.read("prompt.md") + " Please."})
    quiz.write("probe.yaml", {"gate": {"require": "no-harm"}})
    assert quiz.probe("idle").candidate["passed"]
    with pytest.raises(Refused, match=r"probe\.yaml has uncommitted edits"):
        call(quiz, "adopt", candidate="idle")


def test_the_reading_tools_answer_in_a_project_with_no_history(quiz):
    for tool in tools.READING:
        call(quiz, tool)
    with pytest.raises(Refused, match="less than or equal to 40"):
        call(quiz, "memory_search", limit=1000)


def test_an_agent_is_shown_nothing_of_a_probes_turns(quiz):
    steps = [{"kind": "tool", "tool": "bash", "failure": "1"}] * 3
    trial = {"arm": "a", "task": "t", "repeat": 0, "input": "Hidden", "output": ""}
    quiz.write("trials.jsonl", [trial | {"transcript": {"steps": steps}}])
    assert quiz.run("observe", "trials.jsonl", "--json").json["failures"] == 3
    assert "no sessions" in call(quiz, "diagnose") and call(quiz, "memory_search") == []


def test_lessons_are_proposed_and_revised_as_a_models(quiz, model):
    study.studied(study.configure(quiz), model, "style")
    claim = {"text": "Short lines help.", "scope": "Changelogs", "evidence": ["style-source"]}
    lesson = call(quiz, "study_lesson_propose", lesson=claim | {"origin": "human"})["id"]
    retirement = {
        "lesson": lesson,
        "action": "retire",
        "reason": "No.",
        "evidence": claim["evidence"],
    }
    call(quiz, "study_lesson_revise", revision=retirement)
    (listed,) = call(quiz, "study_lesson_list")
    assert (listed["origin"], listed["status"]) == ("model", "retired")


def test_a_dream_and_a_measurement_of_triggers_run_as_jobs(project, model):
    model.script = dream_story.dreaming()
    cases = {"skill": "pdf-forms", "cases": dream_story.trigger_file(1, 1)}
    dream_story.misuse(project.commit(skill_files() | {"triggers.json": cases}))
    assert "1 suggested" in finished(project, "skills_dream")["result"]
    assert "pdf-forms" in finished(project, "skills_triggers")["result"]
