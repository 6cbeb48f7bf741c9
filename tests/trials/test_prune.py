"""`harness prune` frees what is old, and never what is evidence or still needed."""

import os

import pytest

from tests.support.kills import stored
from tests.support.project import Project
from tests.support.quiz import answer_by_skill, quiz_files

EVERYTHING = ("prune", "--days", 0, "--latest", 0, "--json")


@pytest.fixture
def quiz(project, model):
    model.script = answer_by_skill
    project.commit(quiz_files(12, concurrency=2))
    return project.branch("better", {"prompt.md": "Skill 100."}).branch(
        "worse", {"prompt.md": "Skill 0."}
    )


def reports(project):
    return {path.name for path in (project.root / "reports").iterdir()}


def count(project, table):
    return stored(project, f"SELECT count(*) FROM {table}")[0][0]


def test_an_adopted_change_keeps_its_evidence_on_any_branch(quiz):
    worse = quiz.probe("worse", "--full").json["run"]
    quiz.git("switch", "-qc", "release")
    adopted = quiz.probe("better", "--full", "--keep").json
    quiz.git("switch", "-q", "main")
    assert (adopted["trials"]["reused"], count(quiz, "trials")) == (12, 36)

    planned = quiz.run(*EVERYTHING, "--dry-run").json
    assert (len(reports(quiz)), count(quiz, "trials"), count(quiz, "runs")) == (2, 36, 2)
    done = quiz.run(*EVERYTHING).json
    assert done == planned | {"dry_run": False}
    assert (done["runs"], done["trials"], done["kept"]) == ([worse], 12, {"adopted": 1})
    assert reports(quiz) == {adopted["run"]}
    assert stored(quiz, "SELECT run FROM verdicts") == [(adopted["run"],)]
    # The baseline's trials were made by the run that went.
    assert quiz.probe("better", "--full").json["trials"]["reused"] == 24


def test_the_defaults_keep_what_is_recent_latest_tracked_or_the_users_own(quiz):
    old = [f"202001{day:02}-000000-abcd" for day in range(1, 14)]
    quiz.write(
        {f"reports/{name}/report.md": "Old" for name in [*old, "mine", "99999999-999999-abcd"]}
    )
    quiz.git("add", "-f", f"reports/{old[0]}")
    quiz.probe("worse", "--full")
    done = quiz.run("prune", "--json").json
    assert (done["runs"], done["trials"]) == (old[1:4], 0)
    assert done["kept"] == {"tracked by git": 1, "recent": 1, "among the latest": 9}
    assert "Runs kept: 1 tracked by git." in quiz.run(*EVERYTHING[:-1]).stdout
    assert (reports(quiz), count(quiz, "trials")) == ({old[0], "mine", "99999999-999999-abcd"}, 0)


def test_an_unfinished_probe_keeps_all_that_it_would_reuse(quiz):
    quiz.probe("worse", "--full")
    assert quiz.write("probe.yaml", {"budget": {"trials": 4}}).probe("better", "--full").code == 3
    stored(quiz, "DELETE FROM run_trials")  # as after a kill
    assert quiz.run(*EVERYTHING).json["kept"] == {"unfinished": 1}
    resumed = quiz.write("probe.yaml", {}).probe("better", "--full")
    assert (resumed.json["trials"]["reused"], resumed.json["trials"]["run"]) == (16, 8)
    assert quiz.run(*EVERYTHING).json["kept"] == {}
    assert count(quiz, "trials") == 0


def test_nothing_is_pruned_while_a_probe_runs(quiz, model):
    codes = []

    def script(request):
        if not codes:
            codes.append(None)
            with quiz.start(*EVERYTHING) as process:
                codes.append(("A probe is running" in process.communicate()[1], process.returncode))
        return answer_by_skill(request)

    model.script = script
    assert quiz.probe("better", "--full").code == 0
    assert (True, 3) in codes


def test_a_cached_workspace_goes_once_it_is_unused(quiz):
    suite = {"tasks": "quiz.jsonl", "workspace": {"ref": "HEAD"}, "checks": [{"not_file": "core"}]}
    quiz.write("suites/quiz.yaml", suite).probe("worse")
    (lock,) = quiz.root.glob(".harness/workspaces/*/lock")
    assert quiz.run("prune", "--json").json["workspaces"] == 0
    os.utime(lock, (0, 0))
    assert quiz.run("prune", "--json").json["workspaces"] == 1
    assert not list(lock.parents[1].iterdir())


def test_a_folder_with_no_git_and_no_settings_is_pruned(tmp_path):
    folder = Project(tmp_path / "plain")
    assert (folder.run(*EVERYTHING).json["runs"], list(folder.root.iterdir())) == ([], [])
    folder.write("reports/20200101-000000-abcd/report.md", "Old")
    assert folder.run(*EVERYTHING).json["runs"] == ["20200101-000000-abcd"]
    assert reports(folder) == set()
