"""`adopt`, `revert` and `status`."""

import subprocess
import sys

import pytest

from tests.sandbox.support import shell_project
from tests.support.project import Project
from tests.support.quiz import quiz_files

BETTER = {"prompt.md": "Skill 100."}


@pytest.fixture
def passed(quiz):
    quiz.patch("better", BETTER, "Try harder\n\nIt was lazy.").commit()
    assert quiz.probe("better").code == 0
    return quiz


def head(project):
    return project.git("rev-parse", "HEAD")


def test_adopt_commits_the_change_with_its_evidence_and_revert_undoes_it(passed):
    before = passed.git("rev-parse", "HEAD^{tree}")
    assert passed.run("status", "--json").json["candidates"][0]["verdict"] == "improved"
    adoption = passed.run("adopt", "better", "--json").json
    message = passed.git("log", "-1", "--format=%B")
    assert message.startswith("Try harder\n\nIt was lazy.")
    assert all(words in message for words in ("Verdict: improved", "interval", adoption["run"]))
    assert (passed.read("prompt.md"), passed.git("status", "--porcelain")) == ("Skill 100.", "")
    assert "Try harder" in passed.read(".harness/lessons.md")
    status = passed.run("status", "--json").json
    assert (status["candidates"], status["history"]) == ([], [adoption])

    assert passed.run("revert", adoption["id"][:8]).code == 0
    assert passed.git("rev-parse", "HEAD^{tree}") == before
    assert (passed.read("prompt.md"), passed.git("status", "--porcelain")) == ("Skill 30.", "")
    reverted = head(passed)
    assert (passed.run("revert", "better").code, head(passed)) == (0, reverted)
    assert "reverted" in passed.run("status").stdout


@pytest.mark.parametrize(
    "since",
    [
        lambda p: p.patch("better", {"prompt.md": "Skill 100!"}),
        lambda p: p.commit({"harness.yaml": p.read("harness.yaml").replace("4o-mini", "4o")}),
        lambda p: p.write("probe.yaml", {"gate": {"alpha": 0.01}}),
        lambda p: p.write("suites/quiz.yaml", p.read("suites/quiz.yaml").replace("right", "yes")),
    ],
    ids=["change", "baseline", "gate", "suite"],
)
def test_evidence_holds_only_for_what_was_measured(passed, since):
    before = head(since(passed))
    ran = passed.run("adopt", "better")
    assert (ran.code, "no verdict" in ran.stderr, head(passed)) == (1, True, before)


def test_a_change_that_failed_needs_force_and_that_is_recorded(quiz):
    quiz.branch("worse", {"prompt.md": "Skill 0."}).probe("worse")
    assert "regressed" in quiz.run("adopt", "worse").stderr
    assert quiz.run("adopt", "worse", "--force", "--json").json["verdict"] == "forced"


@pytest.mark.parametrize("staged", [False, True])
def test_unsaved_work_is_never_overwritten(passed, staged):
    before = head(passed.write("prompt.md", "Mine."))
    if staged:
        passed.git("add", "prompt.md")
        passed.write("prompt.md", "Skill 30.")
    ran = passed.run("adopt", "better")
    assert (ran.code, "unsaved work in prompt.md" in ran.stderr, head(passed)) == (2, True, before)
    assert "Mine." in (passed.git("show", ":prompt.md"), passed.read("prompt.md"))


def test_keep_commits_the_measured_edits_and_leaves_all_other_work(quiz):
    quiz.write({"staged.txt": "a", "notes.txt": "b", **BETTER}).git("add", "staged.txt")
    ran = quiz.probe(".", "--keep")
    assert (ran.code, ran.json["adopted"]) == (0, head(quiz).strip())
    assert quiz.git("show", "--name-only", "--format=") == "prompt.md\n"
    assert quiz.git("status", "--porcelain") == "A  staged.txt\n?? notes.txt\n"


def test_keep_takes_only_the_best_of_several_and_nothing_that_failed(quiz):
    quiz.commit(quiz_files(tasks=100)).branch("worse", {"prompt.md": "Skill 0."})
    quiz.branch("good", {"prompt.md": "Skill 60."}).branch("best", BETTER)
    assert (quiz.probe("worse", "--keep").code, quiz.read("prompt.md")) == (1, "Skill 30.")
    quiz.probe("good", "best", "--keep", "--full")
    assert quiz.read("prompt.md") == "Skill 100."


def test_a_revert_over_later_edits_changes_nothing(passed):
    passed.run("adopt", "better")
    before = head(passed.commit({"prompt.md": "Skill 100, by hand."}))
    ran = passed.run("revert", "better")
    assert (ran.code, "edited since" in ran.stderr, head(passed)) == (2, True, before)
    assert passed.git("status", "--porcelain") == ""


def test_an_adoption_that_is_killed_once_the_branch_moved_is_finished_later(passed):
    hook = passed.root / ".git/hooks/reference-transaction"
    hook.write_text('#!/bin/sh\n[ "$1" != committed ] || kill -9 "$VICTIM"\n')
    hook.chmod(0o755)
    command = 'VICTIM=$$ exec "$0" -m harness adopt better'
    assert subprocess.run(["sh", "-c", command, sys.executable], cwd=passed.root).returncode == -9
    hook.unlink()
    assert len(passed.run("status", "--json").json["history"]) == 1
    assert (passed.read("prompt.md"), passed.git("status", "--porcelain")) == ("Skill 100.", "")


def test_a_programs_untracked_files_are_committed_only_once_they_are_added(project):
    shell_project(project, "echo no", {"docs/old.md": ""}, harness={"files": ["docs"]})
    project.write({"agent.sh": 'sh "$HARNESS_DIR/new.sh"', "new.sh": "echo ok", "docs/new.md": ""})
    before = head(project.write({"secrets.txt": "hunter2", "docs/.env": "hunter2"}))
    for ran in (project.probe(".", "--keep"), project.run("adopt", ".", "--force")):
        assert (ran.code, "docs/.env, new.sh, secrets.txt" in ran.stderr) == (2, True)
    assert (head(project), (project.root / "reports").exists()) == (before, False)
    project.write(".git/info/exclude", "secrets.txt\n.env\n").git("add", "-N", "new.sh")
    assert project.probe(".", "--keep").code == 0
    committed = project.git("show", "--name-only", "--format=").split()
    assert committed == ["agent.sh", "docs/new.md", "new.sh", "prompt.md"]


def test_a_change_that_moves_a_submodule_is_adopted_whole(project):
    inner = Project.create(project.root / "vendor").commit({"code": "old"})
    shell_project(project, "echo ok").git("restore", ".")
    inner.commit({"code": "new"})
    project.branch("bump", {"prompt.md": "New prompt"})
    inner.git("reset", "-q", "--hard", "HEAD^")
    assert project.run("adopt", "bump", "--force").code == 0
    assert project.git("status", "--porcelain") == " M vendor\n"
    assert (project.read("prompt.md"), inner.read("code")) == ("New prompt", "old")
