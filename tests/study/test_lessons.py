import pytest

import harness
from harness.probing.project import Project
from harness.study.citable import citable
from tests.support.model_server import ToolCall, in_turn
from tests.support.quiz import answer_by_skill, quiz_files
from tests.support.study import imported, lessons, states, task

EVIDENCE = ("--evidence", "a-source")
FINISH = [
    ToolCall("study_save", {"title": "T", "body": "B", "citations": ["a-source"]}),
    ToolCall("study_readback"),
    "Done.",
]
READ = ToolCall("study_source", {"id": "a-source"})


def propose(project, text="Be brief."):
    ran = project.run("study", "lesson", "propose", text, "--scope", "All.", *EVIDENCE, "--json")
    return ran.json["id"]


def retire(lesson):
    change = {"lesson": lesson, "action": "retire", "reason": "Refuted.", "evidence": ["a-source"]}
    return ToolCall("study_lesson_revise", change)


@pytest.fixture
def lesson(project, model):
    model.script = answer_by_skill
    project.commit(quiz_files(tasks=20, prompt="Skill 50."))
    imported(project, task("a", due=9e15))
    return propose(project)


def cite(project, name, skill, lesson):
    project.patch(name, {"prompt.md": f"Skill {skill}."}, f"Try it\n\nCites: a, {lesson}")


def standing(project):
    (found,) = lessons(project)
    return found["status"], found["counterexamples"], [t["verdict"] for t in found["trials"]]


def test_a_verdict_is_a_trial_of_the_lesson_that_its_candidate_cites(project, lesson, monkeypatch):
    cite(project, "better", 100, lesson)
    cite(project, "same", "50 too", lesson)
    cite(project, "other", 0, "lesson-000000000000")
    project.probe("same")
    project.probe("other")
    monkeypatch.chdir(project.root)
    assert harness.probe("better").passed
    assert standing(project) == ("candidate", 0, ["supported", "inconclusive"])
    outcome = lessons(project)[0]["trials"][0]["outcome"]
    assert '"verdict": "improved"' in project.run("study", "source", outcome).stdout


def test_counterexamples_suspend_a_lesson_and_a_review_retires_it(project, model, lesson):
    for name in "xyz":
        cite(project, name, f"0 {name}", lesson)
    assert project.probe("x", "--full").candidate["verdict"] == "regressed"
    project.probe("x", "--full")
    assert standing(project)[:2] == ("disputed", 1)
    assert [each.id for each in citable(Project.find(project.root), "")] == [lesson]
    project.probe("y", "z", "--full")
    assert standing(project)[:2] == ("suspended", 3)
    assert citable(Project.find(project.root), "") == []
    assert propose(project) == lesson

    model.script = in_turn(READ, retire(lesson), *FINISH)
    job = project.run("study", "run", "--json").json["job"]
    assert (job["id"].split(":")[:2], job["state"]) == (["experience-review", lesson], "done")
    assert standing(project)[0] == "retired"
    assert len(project.run("study", "show", job["id"], "--json").json["sources"]) == 8


def test_one_probe_alone_cannot_suspend_a_lesson(project, model, lesson):
    for name in "xyz":
        cite(project, name, f"0 {name}", lesson)
    project.probe("--full")
    assert standing(project)[:2] == ("disputed", 3)
    model.script = lambda request: "No."
    assert len(project.run("study", "run", "--json").json["queued"]) == 1
    assert project.run("study", "run", "--json").json["queued"] == []


def test_a_lesson_is_revised_once_and_the_original_is_kept(desk):
    imported(desk, task("a"))
    old = propose(desk)
    revise = ("study", "lesson", "revise", old, "--reason", "Too wide.")
    assert "needs a new" in desk.run(*revise, *EVIDENCE).stderr
    assert "No source" in desk.run(*revise, "--scope", "Chat.", "--evidence", "none").stderr
    new = desk.run(*revise, "--scope", "Chat.", *EVIDENCE, "--json").json["replacement"]
    assert [(each["id"], each["status"], each["scope"]) for each in lessons(desk)] == [
        (new, "candidate", "Chat."),
        (old, "superseded", "All."),
    ]
    again = desk.run("study", "lesson", "retire", old, "--reason", "No.", *EVIDENCE)
    assert (again.code, new in again.stderr) == (2, True)


@pytest.mark.parametrize("finishes", [True, False])
def test_a_jobs_lessons_stand_or_fall_with_it(desk, model, finishes):
    imported(desk, task("a"))
    old = propose(desk)
    claim = {"text": "Use verbs.", "scope": "All.", "evidence": ["a-source"], "origin": "human"}
    changes = [ToolCall("study_lesson_propose", claim), retire(old), ToolCall("study_lesson_list")]
    model.script = in_turn(READ, *changes, *(FINISH if finishes else ["Done."]))
    desk.run("study", "run")
    assert "Use verbs." in model.requests[-1].tool_results[3]
    found = [(each["status"], each["origin"], each["job"]) for each in lessons(desk)]
    if finishes:
        assert found == [("candidate", "model", "a"), ("retired", "model", None)]
    else:
        assert (found, states(desk)) == ([("candidate", "model", None)], {"a": "failed"})


def test_a_branch_cites_a_lesson_in_its_commit_message(project, lesson):
    project.branch("better", {"prompt.md": "Skill 100."}, f"Try it\n\nCites: {lesson}")
    project.probe("better")
    assert standing(project) == ("candidate", 0, ["supported"])


def test_verdicts_before_and_after_a_prune_are_still_trials(project, lesson):
    cite(project, "better", 100, lesson)
    cite(project, "worse", 0, lesson)
    project.probe("better")
    assert project.run("prune", "--days=0", "--latest=0").code == 0
    assert standing(project)[2] == ["supported"]
    project.probe("worse", "--full")
    assert standing(project) == ("disputed", 1, ["contradicted", "supported"])
