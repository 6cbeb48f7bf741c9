import pytest

from tests.support.project import Project


def test_named_files_are_counted_outside_any_project(tmp_path):
    folder = Project(tmp_path)
    rows = [{"input": f"Q{n}", "checks": [{"rubric": "Is kind"}]} for n in range(3)]
    folder.write({"a.jsonl": rows, "b.yaml": "tasks: [Hi]\nchecks: [{equals: b}]"})
    ran = folder.run("suite", "check", "a.jsonl", "b.yaml", "--json")
    assert ran.code == 0
    assert {suite["file"]: suite["tasks"] for suite in ran.json["suites"]} == {
        "a.jsonl": 3,
        "b.yaml": 1,
    }
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jsonl", "b.yaml"]


def test_each_broken_suite_is_reported_once(project):
    files = {
        "suites/a.yaml": "tasks: a.csv\nchekcs: []",
        "suites/a.csv": "input\nx",
        "suites/b.yaml": "tasks: [x]",
    }
    ran = project.write(files).run("suite", "check", "--json")
    assert ran.code == 2
    assert [len(suite["errors"]) for suite in ran.json["suites"]] == [1, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tasks: a.csv\nchecks:\n  - equals: {{ expected }}", "line 3: a key must be text"),
        ("tasks: suites/a.csv\nchecks: [{equals: x}]", "suites/suites/a.csv does not exist"),
        ("tasks: a.csv\nchecks:\n  equals: x", "should be written like [{'contains'"),
        ("tasks: a.csv\nchecks: [{equals: '{expected}'}]", 'Write "{{ expected }}"'),
        ("tasks: a.csv\ninput: 'Q: {input}'\nchecks: [{equals: x}]", "line 2: {input} inserts no"),
    ],
)
def test_a_first_mistake_gets_one_error(refusal, text, message):
    said = refusal({"suites/a.yaml": text, "suites/a.csv": "input,expected\nx,y"})
    assert (message in said, said.count("error:")) == (True, 1), said


def test_single_braces_can_be_meant(load):
    checks = [{"equals": "{% raw %}{name}{% endraw %}"}, {"not_contains": "{name}"}]
    suite = {"tasks": [{"name": "Ana"}], "input": "{name} is {{ name }}", "checks": checks}
    [task] = load({"suites/a.yaml": suite})
    assert (task.input, task.checks[0].value) == ("{name} is Ana", "{name}")


def test_duplicates_and_checks_that_pass_nothing_are_warnings(project):
    rows = [
        {"input": "A", "checks": [{"equals": "a"}]},
        {"input": "A ", "checks": [{"equals": "b"}]},
        {"input": "B", "checks": [{"not_contains": "sorry"}]},
    ]
    ran = project.write("suites/a.jsonl", rows).run("suite", "check")
    assert ran.code == 0
    assert (
        "line 2: a duplicate of the task at suites/a.jsonl, line 1, with other checks" in ran.stdout
    )
    assert "line 3: its checks only forbid" in ran.stdout
    assert project.run("suite", "check", "--strict").code == 1


def test_a_reference_that_fails_is_named_and_no_judge_is_asked(project, model):
    suite = {
        "tasks": [{"input": "A", "n": 4, "worked": "So 4."}, {"input": "B", "n": 5, "worked": "6"}],
        "reference": "{{ worked }}",
        "checks": [{"number": "{{ n }}"}, {"rubric": "Is clear"}],
    }
    ran = project.write("suites/a.yaml", suite).run("suite", "check")
    assert ran.code == 1
    assert "references pass 1 of 2" in ran.stdout
    assert "line 5: the reference fails `number: 5`" in ran.stdout
    assert project.run("suite", "check", "--no-run").code == 0


def test_a_solution_runs_in_its_workspace_and_a_check_that_already_passes_is_found(
    project, needs_sandbox
):
    tasks = [
        {"input": "Mend it", "solution_file": "mend.sh", "checks": [{"run": "grep -q new a.txt"}]},
        {"input": "Keep it", "checks": [{"run": "grep -q old a.txt"}]},
    ]
    files = {"suites/repo/a.txt": "old", "suites/mend.sh": "echo new >> a.txt"}
    project.write(files | {"suites/a.yaml": {"tasks": tasks, "workspace": "repo"}})
    [suite] = project.run("suite", "check", "--json").json["suites"]
    assert (suite["references_passed"], suite["empty_answers_passed"]) == (1, 1)
    assert "untouched workspace" in suite["warnings"][0]
    assert project.read("suites/repo/a.txt") == "old"
