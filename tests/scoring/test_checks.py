import json
import re
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.config.numbers import final_number
from harness.errors import UserError
from harness.scoring.structured import json_values

PERSON = {"type": "object", "required": ["age"], "properties": {"age": {"type": "integer"}}}
STEPS = [
    {"kind": "tool", "tool": "exec_command", "arguments": {"cmd": ["git", "push"]}},
    {"kind": "tool", "tool": "Skill", "skill": "docs:pdf"},
]


@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        ({"equals": "Lisbon"}, " Lisbon\n", "lisbon"),
        ({"equals": "STRASSE", "ignore_case": "True"}, "Straße", "Strase"),
        ({"equals": ["yes", "y"]}, "y", "yes y"),
        ({"equals": 0}, "0", ""),
        ({"equals": False}, "false", "0"),
        ({"equals": "007"}, "007", "7"),
        ({"equals": "caf\u00e9"}, "cafe\u0301", "cafe"),
        ({"not_equals": "no"}, "yes", "no"),
        ({"starts_with": "Dear"}, "\nDear Ann", "Oh Dear"),
        ({"contains": ["a", "b"]}, "b a", "a"),
        ({"contains": ["a", "b"], "match": "any"}, "b", "c"),
        ({"not_contains": ["a", "b"]}, "c", "b"),
        ({"not_contains": ["a", "b"], "match": "all"}, "a", "ab"),
        ({"regex": r"\d{3}$"}, "call 555\n", "call 55"),
        ({"regex": r"^\s*$"}, "", "a"),
        ({"not_regex": "sorry", "ignore_case": True}, "Here", "SORRY"),
        ({"number": "2 + 3 = 5\n#### 1,234"}, "First 5, so **$1,234.00**.", "1,234, or else 5"),
        ({"number": 3.14, "tolerance": 0.01}, "3.15", "3.151"),
        ({"number": 0}, "0", "none"),
        ({"json": True}, "```json\n[1]\n```", "NaN"),
        ({"json": True, "where": "whole"}, "null", "```\n{}\n```"),
        ({"json": True, "where": "anywhere"}, 'See {this}: {"a": 1}.', "See {this}."),
        ({"not_json": True}, "prose", "{}"),
        ({"json": {"city": None}}, 'Here:\n```JSON\n{"city": null, "x": 1}\n```', "{}"),
        ({"json": {"city": None}}, '{"city": null}', '{"city": "null"}'),
        ({"json": {"a": {"b": [1, 2]}}}, '{"a": {"b": [1.0, 2], "c": 3}}', '{"a": {"b": [1]}}'),
        ({"json": {"ok": True}}, '{"ok": true}', '{"ok": 1}'),
        ({"json": {"n": "3", "city": ""}}, '{"n": 3, "city": null}', '{"n": 4, "city": null}'),
        ({"json": {"id": "007"}}, '{"id": "007"}', '{"id": 7}'),
        ({"json": '{"a": 1}', "exact": True}, '{ "a": 1 }', '{"a": 1, "b": 2}'),
        ({"json_schema": PERSON}, '{"age": 3}', '{"age": "3"}'),
        ({"json_schema": json.dumps(PERSON)}, '{"age": 3}', "[" * 100_000),
    ],
)
def test_a_check_tells_right_from_wrong(score, check, right, wrong):
    assert score([check], right).score == 1
    failed = score([check], wrong)
    assert failed.score == 0
    assert failed.checks[0].detail


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("It is -$5.", "-5"),
        ("so −7", "-7"),
        ("pages 3-4", "4"),
        ("1,2,3", "3"),
        ("about .5", "0.5"),
        ("3/4 of it", "0.75"),
        ("\\boxed{1{,}000} after 3 days", "1000"),
        ("#### 18 (9 times 2)", "18"),
        ("#### Step 1\nAdd 2 to get 9.", "9"),
        ("\\boxed{\\frac{3}{4}}", "0.75"),
        ("so $-\\dfrac{1}{2}$", "-0.5"),
        ("1.5e3", "1500"),
    ],
)
def test_the_final_number(text, number):
    assert final_number(text) == Decimal(number)


def test_every_gsm8k_answer_is_read(shared):
    for line in (shared / "suites/gsm8k_test_300.jsonl").read_text().splitlines():
        answer = json.loads(line)["answer"]
        assert final_number(answer) == int(answer.rpartition("####")[2].replace(",", ""))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text('0123456789٣-$.,/e#{}[]":` \n\\'), st.integers())
def test_no_text_breaks_the_readers(text, number):
    json_values(text)
    json_values(text, "anywhere")
    final_number(text)
    assert final_number(f"{text.replace('#', '')} is {number:,}.") == number


@pytest.mark.parametrize(
    ("check", "passes"),
    [
        ({"used_tool": "Bash"}, True),
        ({"used_tool": "bash", "arguments": "git push"}, True),
        ({"not_used_tool": "bash", "arguments": "rm -rf"}, True),
        ({"used_tool": ["bash", "edit"]}, False),
        ({"used_skill": "pdf"}, True),
        ({"not_used_skill": "*"}, False),
        ({"not_used_skill": "xlsx"}, True),
        ({"max_steps": 2}, True),
        ({"max_steps": "1"}, False),
    ],
)
def test_checks_on_steps(score, check, passes):
    assert score([check], steps=STEPS).score == passes


@pytest.mark.parametrize(
    "check",
    [
        {"regex": "^(a|aa)+$"},
        {"not_regex": "^(a|aa)+$"},
        {"json_schema": {"type": "string", "pattern": "^(a|aa)+$"}},
    ],
)
def test_a_pattern_that_backtracks_fails_and_does_not_hang(score, check, monkeypatch):
    monkeypatch.setattr("harness.scoring.text.REGEX_SECONDS", 0.01)
    output = "a" * 90 + "!"
    result = score([check], json.dumps(output) if "json_schema" in check else output).checks[0]
    assert not result.passed
    assert "did not finish" in result.detail


def test_all_checks_must_pass_unless_the_suite_takes_the_weighted_mean(score):
    checks = [{"contains": "a", "weight": 3}, {"contains": "b"}]
    assert score(checks, "a").score == 0
    assert score(checks, "a", score="mean").score == 0.75


def test_a_secret_is_masked_before_a_name_is_cut(score, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "tok-" + "z" * 200)
    result = score([{"contains": "tok-" + "z" * 200}]).checks[0]
    assert "zzz" not in result.name + result.detail


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ("contains", "is not a check"),
        ({"contians": "a"}, "Did you mean `contains`"),
        ({"contains": "a", "ignorecase": True}, "Did you mean `ignore_case`"),
        ({"contains": "a", "regex": "b"}, "in one check"),
        ({"contains": " "}, "empty value"),
        ({"not_contains": []}, "empty value"),
        ({"contains": "a", "weight": 0}, "above 0"),
        ({"regex": "("}, "not a valid pattern"),
        ({"regex": "yes|"}, "matches every output"),
        ({"regex": ".*$"}, "matches every output"),
        ({"number": "many"}, "no number"),
        ({"json_schema": {"type": "text"}}, "not a JSON Schema"),
        ({"json_schema": {"typ": "object"}}, "Did you mean `type`"),
        ({"json_schema": {"$ref": "other.json"}}, "None is fetched"),
        ({"json_schema": {"$ref": "#/$defs/gone"}}, "leads nowhere"),
        ({"file": "../x"}, "inside the workspace"),
        ({"run": "true"}, "can fail"),
        ({"run": "grep {{ expected }} out"}, "never templated"),
        ({"python": "checks.py"}, "checks.py:function"),
        ({"max_steps": -1}, "most tool calls"),
        ({"rubric": {"criteria": ["a"], "pass_at": 4}}, "pass_at"),
        ({"rubric": "Is polite"}, "needs a judge"),
        ({"no_such_module:check": 1}, "No module named"),
    ],
)
def test_a_check_that_means_nothing_is_refused_with_its_place(score, check, said):
    with pytest.raises(UserError, match=rf"^s\.yaml, line 3: .*{re.escape(said)}"):
        score([check], "{}")


def test_a_plugin_by_dotted_path_or_entry_point(score, tmp_path, monkeypatch):
    (tmp_path / "word_checks.py").write_text(
        "from harness.scoring.checker import Outcome\n"
        "class Short:\n"
        "    async def __call__(self, check, task, trial):\n"
        "        return Outcome(len(trial.output.split()) <= check.value, 'too long')\n"
    )
    (info := tmp_path / "word_checks-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: word-checks\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[harness.checks]\nmax_words = word_checks:Short\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert score([{"word_checks:Short": 2}], "a b").score == 1
    assert score([{"max_words": 2}], "a b c").score == 0
    with pytest.raises(UserError, match="is broken: it raised TypeError"):
        score([{"max_words": "two"}], "a")
