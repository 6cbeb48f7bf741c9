"""Resuming, reusing and rescoring, and what makes a stored trial stale."""

import threading

import pytest

from tests.support.kills import stored
from tests.support.quiz import quiz_files


@pytest.fixture
def probed(quiz, model):
    quiz.branch("better", {"prompt.md": "Skill 90."}).probe("better", "--full")
    model.requests.clear()
    return quiz


def test_other_users_cannot_enter_the_store(probed):
    assert (probed.root / ".harness").stat().st_mode & 0o077 == 0


def test_the_same_probe_gives_the_same_verdict_for_nothing(quiz, model):
    first = quiz.branch("better", {"prompt.md": "Skill 90."}).probe("better")
    model.requests.clear()
    second = quiz.probe("better")
    assert second.candidate == first.candidate
    assert (second.json["trials"]["run"], model.requests) == (0, [])


def test_another_candidate_reuses_the_baseline(probed, model):
    ran = probed.branch("other", {"prompt.md": "Skill 80."}).probe("other", "--full")
    assert (ran.json["trials"]["run"], ran.json["trials"]["reused"]) == (40, 40)
    assert {request.system for request in model.requests} == {"Skill 80."}


def test_a_changed_check_rescores_with_no_new_trial(probed, model):
    probed.write("suites/quiz.yaml", {"tasks": "quiz.jsonl", "checks": [{"equals": "wrong"}]})
    ran = probed.probe("better", "--full")
    assert (ran.candidate["verdict"], model.requests) == ("regressed", [])
    assert all(t["score"] == (t["output"] == "wrong") for t in probed.trials(ran))


def test_fresh_runs_again_and_counts_the_earlier_attempts(probed):
    ran = probed.probe("better", "--full", "--fresh")
    assert (ran.json["trials"]["run"], ran.candidate["earlier_attempts"]) == (80, 1)
    again = probed.probe("better", "--fresh")
    assert again.candidate["earlier_attempts"] == 2
    assert "This change had 2 earlier attempts" in again.stderr


def test_fresh_takes_nothing_from_a_probe_that_runs_beside_it(probed):
    stored(probed, "UPDATE trials SET ran = ran + 3600")
    assert probed.probe("better", "--full", "--fresh").json["trials"]["reused"] == 0


def test_a_stored_trial_ages(probed):
    stored(probed, "UPDATE trials SET ran = ran - 25 * 3600")
    assert probed.probe("better", "--full").json["trials"]["reused"] == 0


def test_a_winners_trials_never_serve_as_the_next_baseline(probed):
    probed.git("merge", "-q", "better")
    ran = probed.branch("next", {"prompt.md": "Skill 95."}).probe("next", "--full")
    assert ran.json["trials"]["reused"] == 0


def test_evidence_follows_content_and_not_names(probed):
    probed.git("branch", "-m", "better", "hot-better")
    probed.branch("better", {"prompt.md": "Skill 0."})
    assert probed.probe("better", "--full").candidate["verdict"] == "regressed"
    renamed = probed.probe("hot-better", "--full")
    assert renamed.json["trials"]["run"] == 0
    assert {trial["arm"] for trial in probed.trials(renamed)} == {"baseline", "hot-better"}


def test_only_an_edited_task_runs_again(probed):
    probed.write("suites/quiz.jsonl", probed.read("suites/quiz.jsonl").replace('n 7"', 'n 77"'))
    assert probed.probe("better", "--full").json["trials"]["run"] == 2


def test_another_model_or_endpoint_makes_trials_stale(probed, model):
    elsewhere = {"OPENAI_BASE_URL": f"{model.url}/other/v1"}
    assert probed.probe("better", "--full", env=elsewhere).json["trials"]["reused"] == 0
    probed.commit({"harness.yaml": probed.read("harness.yaml").replace("4o-mini", "4o")})
    assert probed.probe("better", "--full").json["trials"]["reused"] == 0


@pytest.mark.parametrize("edited", ["data/answer.txt", "suites/fixture/answer.txt"])
def test_an_edit_to_a_file_that_the_agent_reads_makes_trials_stale(project, edited):
    files = quiz_files(tasks=6)
    files["harness.yaml"] = {"agent": {"kind": "command", "run": ["sh", "{harness}/agent.sh"]}}
    files["suites/quiz.yaml"]["workspace"] = "fixture"
    files |= {"data/answer.txt": "", "suites/fixture/answer.txt": ""}
    project.commit(files | {"agent.sh": 'cat "$HARNESS_DIR/data/answer.txt" answer.txt'})
    project.branch("mute", {"agent.sh": "true"})
    assert project.probe("mute").candidate["baseline_mean"] == 0
    assert project.commit({edited: "right"}).probe("mute").candidate["baseline_mean"] == 1


def test_a_killed_run_pays_for_no_finished_trial_twice(quiz, model):
    quiz.commit({"probe.yaml": {"concurrency": 1}}).branch("better", {"prompt.md": "Skill 90."})
    usual, halfway = model.script, threading.Event()

    def script(request):
        if len(model.requests) == 31:
            process.kill()
            halfway.set()
        return usual(request)

    model.script = script
    process = quiz.start("probe", "better", "--full")
    assert halfway.wait(120)
    process.communicate()
    # However long it takes to come back to it.
    stored(quiz, "UPDATE trials SET ran = ran - 90000")
    stored(quiz, "UPDATE runs SET reuse_since = reuse_since - 90000")
    ran = quiz.probe("better", "--full")
    assert (ran.json["trials"]["reused"], ran.json["trials"]["run"]) == (30, 50)
    assert ran.candidate["verdict"] == "improved"


def test_a_newer_or_damaged_store_is_refused_untouched(probed):
    path = probed.root / ".harness/store.sqlite"
    stored(probed, "PRAGMA user_version = 99")
    for content, words in ((path.read_bytes(), "newer version"), (b"junk" * 500, "damaged")):
        path.write_bytes(content)
        ran = probed.probe("better")
        assert (ran.code, words in ran.stderr, path.read_bytes()) == (2, True, content)
