"""From rows to tasks: templates, ids, conversations, selection and what an agent may see."""

import json

import pytest

from harness.errors import UserError
from harness.suites.load import load_suites

CHECKS = [{"contains": "{{ expected }}"}]


def suite(tasks, **settings):
    return {"suites/quiz.yaml": {"tasks": tasks, "checks": CHECKS, **settings}}


def numbered(count):
    return [{"input": f"Q{n}", "expected": "a", "tags": [f"t{n % 3}"]} for n in range(count)]


def inputs(tasks):
    return [task.input for task in tasks]


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ a }} and {{b}}", "0 and false"),
        ("{{ a | string }} and {{ b }}\n", "0 and false\n"),
        ("{{ items }}", '["x", "é"]'),
        ("{% for item in items %}{{ item }};{% endfor %}", "x;é;"),
        ('{{ row["first name"] }}', "{{ a }}"),
        ("{{ order.items }}", "2"),
        ("{{ absent | default('none') }}", "none"),
        ('{"n": {{ a }}}', '{"n": 0}'),
    ],
)
def test_templates_render_fields_once(load, template, text):
    row = {"a": 0, "b": False, "items": ["x", "é"], "first name": "{{ a }}", "order": {"items": 2}}
    [task] = load(suite([row | {"expected": "a"}], input=template))
    assert task.input == text


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ inptu }}", "line 2: no field `inptu`. Did you mean `input`?"),
        ("{{ inptu | upper }}", "'inptu' is undefined. The fields are input, expected"),
        ("{{ input.__class__.__mro__ }}", "unsafe"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{{ first name }}", "not a valid template"),
    ],
)
def test_a_template_that_fails_is_refused(refusal, template, message):
    assert message in refusal(suite(numbered(1), input=template))


def test_a_tasks_own_checks_are_added_and_name_its_fields(load):
    own = [{"not_contains": "{{ wrong }}"}, {"contains": "{{7*7}}"}, {"contains": "{{ user }}"}]
    rows = [{"input": "a", "expected": "b", "wrong": "c", "checks": own}]
    [task] = load(suite("rows.jsonl") | {"suites/rows.jsonl": rows})
    assert [check.value for check in task.checks] == ["b", "c", "{{7*7}}", "{{ user }}"]


def test_a_switch_may_be_capitalised_though_an_answer_keeps_its_capital(load):
    text = "tasks: [{input: a, checks: [{equals: True, ignore_case: True}]}]"
    [check] = load({"suites/quiz.yaml": text})[0].checks
    assert (check.value, check.options) == ("True", {"ignore_case": True})


def test_an_inserted_row_or_a_new_answer_renames_no_task(load):
    rows = numbered(4)
    before = [task.id for task in load(suite(rows))]
    rows[0]["expected"] = "b"
    after = [task.id for task in load(suite([{"input": "New", "expected": "a"}, *rows, rows[0]]))]
    assert after[1:] == [*before, f"{before[0]}-2"]


def test_an_id_is_unique_in_its_suite_and_prefixed_across_suites(load, refusal):
    row = {"id": 1, "input": "a", "checks": [{"equals": "b"}]}
    assert "line 2: the id `1` is already used" in refusal({"suites/a.jsonl": [row, row]})
    tasks = load({"suites/a.jsonl": [row, row | {"id": 0}], "suites/b.jsonl": [row]})
    assert [task.id for task in tasks] == ["a/1", "0", "b/1"]


def test_a_reserved_name_can_be_plain_data(load, refusal):
    rows = [{"input": "a", "expected": "b", "messages": 3}]
    assert "plain_fields: [messages]" in refusal(suite(rows))
    assert load(suite(rows, plain_fields="messages"))[0].messages == ()


def test_conversations_are_json_cells_in_a_table(load):
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    cell = json.dumps(history).replace('"', '""')
    text = f'input,expected,messages,turns,Must Not Break\nA,a,"{cell}","[""B""]",YES\nC,c,,,\n'
    talk, single = load(suite("a.csv") | {"suites/a.csv": text})
    assert (talk.messages, talk.turns, talk.must_not_break) == (tuple(history), ("B",), True)
    assert (single.messages, single.turns, single.must_not_break) == ((), (), False)


def test_without_an_input_the_last_message_or_the_first_turn_is_it(load):
    messages = [{"role": "system", "content": "S"}, {"role": "user", "content": "A"}]
    one, two = load(suite([{"messages": messages}, {"turns": ["B", "C"]}], checks=[{"equals": 1}]))
    assert (one.input, one.messages, two.input, two.turns) == ("A", (messages[0],), "B", ("C",))


def test_tags_filter_the_tasks(load):
    assert inputs(load(suite(numbered(6), only=["T0", "t1"], skip="t1"))) == ["Q0", "Q3"]
    assert inputs(load(suite(numbered(6), only="t2"))) == ["Q2", "Q5"]
    with pytest.raises(UserError, match=r"no task has the tag `t22`. Did you mean `t2`"):
        load(suite(numbered(6), only="t22"))


def test_a_sample_follows_its_seed_survives_a_new_row_and_keeps_guards(load):
    rows = numbered(60)
    drawn = inputs(load(suite(rows, sample=10)))
    assert len(drawn) == 10
    assert drawn != inputs(load(suite(rows, sample=10, seed=1)))
    guard = {"input": "Guard", "expected": "a", "must_not_break": True}
    assert set(inputs(load(suite([guard, *rows], sample=10)))) - set(drawn) == {"Guard"}


@pytest.mark.parametrize(
    ("settings", "seen"),
    [
        ({}, {"input", "language"}),
        ({"checks": [{"equals": "{{ row['city'] | upper }}"}]}, {"input", "language", "worked"}),
        ({"checks": [{"run": "test -s a"}]}, {"input"}),
        ({"visible": ["language"]}, {"language"}),
    ],
)
def test_an_agent_sees_no_field_that_may_hold_the_answer(load, settings, seen):
    row = {"input": "a", "language": "pt", "city": "b", "worked": "c", "gold_answer": "d"}
    base = {"checks": [{"equals": "{{ city }}"}], "reference": None if settings else "{{ worked }}"}
    [task] = load(suite([row], **base | settings))
    assert task.visible.keys() == {"id", "tags", *seen}


def test_a_suites_switches_reach_its_tasks(load):
    network = {"agent": False, "checks": True}
    [task] = load(suite(["Hi"], checks=[], pairwise="Which?", score="mean", network=network))
    read = task.suite
    assert (read.pairwise, read.score) == ("Which?", "mean")
    assert (read.agent_network, read.check_network) == (False, True)


def test_all_in_suites_loads_each_task_once_and_no_fixture(project):
    own = {"input": "own", "checks": [{"equals": "a"}], "workspace": "../repos/two"}
    project.write(
        {
            "suites/z/suite.yaml": {"tasks": "../a.jsonl", "checks": CHECKS, "workspace": "one"},
            "suites/a.jsonl": [{"input": "named", "expected": "a"}],
            "suites/z/one/config.yaml": {"tasks": "of an app"},
            "suites/z/own.jsonl": [own],
            "suites/repos/two/package.json": {"name": "x"},
            "suites/fixtures/unused.csv": "a,b",
            "suites/README.md": "Notes",
            "suites/~$open.xlsx": "Excel's lock",
        }
    )
    measurement = load_suites(project.root, None)
    assert inputs(measurement.tasks) == ["named", "own"]
    assert [task.workspace.folder.name for task in measurement.tasks] == ["one", "two"]
    names = {"suite.yaml", "a.jsonl", "one", "own.jsonl", "two"}
    assert {path.name for path in measurement.paths} == names


def test_suites_are_named_by_path_or_glob_and_may_read_outside_the_project(load):
    files = {
        "../data/a.jsonl": numbered(2),
        "evals/x.yaml": {"tasks": "../../data/a.jsonl", "checks": CHECKS},
    }
    [first, _] = load(files, ["evals/*.yaml", "evals/x.yaml"])
    assert first.source == "../data/a.jsonl, line 1"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no list of tasks"),
        ("tasks: []", "holds no tasks"),
        ("task: a.csv", "unknown key `task`. Did you mean `tasks`?"),
        ("tasks: a.csv", "line 1: suites/a.csv does not exist"),
        ("tasks: {file: a.csv, shet: x}", "Did you mean `sheet`?"),
        ("tasks: {file: a.csv, split: x}", "`split` does not go with `file`"),
        ("tasks: [a]\nchecks: [{equals: b}]\nworkspace: nowhere", "line 3: suites/nowhere"),
        ("tasks: [a]\nchecks: [{equals: b}]\nworkspace: {files: {../a: s.yaml}}", "outside"),
        ("tasks: [a]\nchecks:\n- equals: {{ b }}", "line 3: a key must be text. Quote a template"),
        ("tasks: [a]\nchecks: [{run: make, files: [gone]}]", "suites/gone does not exist"),
        ("tasks: [{q: ''}]\ninput: 'Q: {{ q }}'\nchecks: [{equals: b}]", "the input is empty"),
        ("tasks: [{input: ' '}]\nchecks: [{equals: b}]", "the input is empty"),
        ("tasks: [{input: a, must_not_break: maybe}]\nchecks: [{equals: b}]", "true or false"),
    ],
)
def test_a_mistake_in_a_suite_file_is_named(refusal, text, message):
    assert message in refusal({"suites/s.yaml": text})
