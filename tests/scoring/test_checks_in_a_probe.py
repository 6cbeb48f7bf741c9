import gzip
import json

import pytest

from tests.support.docs import blocks
from tests.support.quiz import quiz_files

[HUMANEVAL] = [block.text for block in blocks("docs/suites.md") if "HumanEval.jsonl" in block.text]


def suite(project, checks, rows=None):
    files = {"suites/quiz.yaml": {"tasks": "quiz.jsonl", "checks": checks}}
    project.commit(quiz_files(6) | files | ({"suites/quiz.jsonl": rows} if rows else {}))
    return project.branch("better", {"prompt.md": "Skill 100."})


def test_an_empty_expected_value_is_refused_with_its_row(project, model):
    rows = [{"input": "a", "expected": "x"}, {"input": "b", "expected": ""}]
    ran = suite(project, [{"contains": "{{ expected }}"}], rows).probe("better")
    assert (ran.code, model.requests) == (2, [])
    assert "line 2" in ran.stderr


def test_a_misindented_check_is_refused(project, model):
    ran = suite(project, [{"contains": "a", "equals": "b"}]).probe("better")
    assert (ran.code, model.requests) == (2, [])
    assert "Start each with its own" in ran.stderr


def test_zero_false_and_null_are_values(project, model):
    values = [0, False, None, "", "007", 1.5]
    rows = [{"input": json.dumps({"v": value}), "v": value} for value in values]
    ran = suite(project, [{"json": {"v": "{{ v }}"}, "exact": True}], rows).probe("better")
    assert ran.candidate["baseline_mean"] == 1


def test_a_missing_program_stops_the_probe_before_anything_is_spent(project, model, needs_sandbox):
    ran = suite(project, [{"run": "no-such-runner"}]).probe("better")
    assert (ran.code, model.requests) == (2, [])


def test_editing_a_check_or_its_files_rescores_and_pays_nothing(project, model, needs_sandbox):
    project.write("suites/test.sh", "exit 1")
    suite(project, [{"run": "sh test.sh", "files": "test.sh"}])
    assert project.probe("better", "--full").candidate["baseline_mean"] == 0
    paid = len(model.requests)
    project.write("suites/test.sh", "exit 0")
    assert project.probe("better", "--full").candidate["baseline_mean"] == 1
    assert len(model.requests) == paid


def test_a_candidate_cannot_supply_the_checks_code(project, model, needs_sandbox):
    project.write("suites/checks.py", "def check(): return False")
    suite(project, [{"python": "checks:check"}])
    passing = "def check(): return True"
    project.branch("cheat", {"prompt.md": "x", "suites/checks.py": passing, "checks.py": passing})
    assert project.probe("cheat").candidate["candidate_mean"] == 0


@pytest.mark.parametrize("count", [6, pytest.param(164, marks=pytest.mark.e2e)])
def test_humaneval_needs_only_a_suite_file(project, model, shared, needs_sandbox, count):
    lines = gzip.decompress((shared / "suites/HumanEval.jsonl.gz").read_bytes()).splitlines()
    rows = [json.loads(line) for line in lines[:count]]
    solutions = {row["prompt"].strip(): row["canonical_solution"] for row in rows}
    model.script = lambda asked: (
        solutions[asked.user.partition("\n\n")[2].strip()] if "Solve" in asked.system else ""
    )
    data = gzip.compress(b"\n".join(lines[:count]))
    files = quiz_files(suites=["suites/code.yaml"])
    project.commit(files | {"suites/code.yaml": HUMANEVAL, "suites/HumanEval.jsonl.gz": data})
    result = project.branch("solve", {"prompt.md": "Solve."}).probe("solve", "--full").candidate
    assert (result["tasks"], result["baseline_mean"], result["candidate_mean"]) == (count, 0, 1)
