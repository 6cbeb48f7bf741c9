import json
import pickle

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.config.files import parse_settings
from harness.config.harness import HarnessSettings
from harness.config.probe import ProbeSettings
from harness.config.suite import SuiteSettings
from harness.config.yaml_document import parse_yaml
from harness.errors import UserError

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def probe(text):
    return parse_settings(ProbeSettings, text.encode(), "probe.yaml")


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n", "gate:\n  # alpha: 0.1\n"])
def test_an_empty_file_or_section_gives_the_defaults(text):
    assert probe(text) == ProbeSettings()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_any_unicode_encoding_and_line_end_is_read(encoding, end):
    data = f"repeats: 3{end}env: [CAFÉ]{end}".encode(encoding)
    assert parse_settings(ProbeSettings, data, "probe.yaml") == probe("{repeats: 3, env: [CAFÉ]}")


def test_another_encoding_is_refused_with_its_line():
    with pytest.raises(UserError, match=r"line 2: the byte 0xc9 .* Save the file as UTF-8"):
        parse_settings(ProbeSettings, "repeats: 3\nenv: [CAFÉS]".encode("cp1252"), "probe.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gate:\n  alpah: 0.1", "line 2: unknown key `gate.alpah`. Did you mean `alpha`?"),
        ("Repeats: 2", "Did you mean `repeats`?"),
        ("endpoints: {a: {base_ur: x}}", "Did you mean `base_url`?"),
        ("\nrepeats: many", "line 2: `repeats` is 'many'"),
        ("```yaml\nrepeats: 1\n```", "line 1: a Markdown code fence"),
        ("judge: {model: m, params: {temperature: low}}", "`temperature` is 'low'"),
        ("timeout: .inf", "`timeout`"),
        ("repeats: 1\nrepeats: 2", "line 2: `repeats` is already set on line 1"),
        ("gate:\n\talpha: 0.1", "line 2: not valid YAML"),
        ("gate:\n  alpha:\xa00.1", "line 2: a no-break space"),
        ("repeats: 1\n---\nrepeats: 2", "2 documents"),
        ("repeats: !!python/name:os.system", "is not read"),
        ("env: &a [*a]", "no earlier anchor"),
        ("env: [a]\nsuites: \x00", "line 2: control characters"),
        ("- repeats", "should be a mapping"),
        pytest.param("env: " + "[" * 65, "nested more than 64 deep", id="deep"),
        pytest.param("env: " + "[" * 100_000, "nest", id="deeper"),
        pytest.param(BOMB, "aliases repeat over 1,000,000 values", id="aliases"),
        pytest.param("#" * 2**21, "limit of 1 MB", id="large"),
    ],
)
def test_a_mistake_is_named_with_its_place(text, message):
    with pytest.raises(UserError, match=r"^probe\.yaml") as error:
        probe(text)
    assert message in str(error.value)


def test_settings_take_the_usual_spellings():
    read = probe("replay: No\nbudget: {tokens: 5_000, usd: null}\ntimeout: 1e2")
    assert (read.replay, read.budget.tokens, read.budget.usd, read.timeout) == (
        False,
        5000,
        None,
        100,
    )


@pytest.mark.parametrize("text", ["no", "007", "1.10", "2024-02-01", "12:30", "1e3", "0x1F", "é"])
def test_text_keeps_its_spelling(text):
    data = f"agent: {{model: m}}\nprompt: [{{id: a, text: {text}}}]".encode()
    assert parse_settings(HarnessSettings, data, "harness.yaml").prompt[0].text == text


def test_a_no_break_space_is_kept_within_text():
    assert parse_yaml("text: |\n  Note:\xa0oui", "a.yaml").data == {"text": "Note:\xa0oui"}


def test_a_spelled_number_is_still_a_number_in_another_process():
    number = pickle.loads(pickle.dumps(parse_yaml("0.70", "a.yaml").data))
    assert (number, str(number), json.dumps(number)) == (0.7, "0.70", "0.7")


def test_merge_keys_give_way_to_the_mappings_own():
    text = "a: &a {x: 1, y: 1}\nb: {y: 2, <<: *a}\nc: {<<: *a, y: 3}"
    assert parse_yaml(text, "a.yaml").data == yaml.safe_load(text)


def test_the_suite_model_has_a_schema_that_takes_every_form():
    import jsonschema

    for tasks in ("a.csv", [{"input": "a"}], {"hub": "openai/gsm8k", "split": "test"}):
        suite = {"tasks": tasks, "workspace": "fixtures/a", "only": "easy"}
        jsonschema.validate(suite, SuiteSettings.model_json_schema())


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**9), 10**9) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(VALUES)
def test_what_yaml_writes_is_read_back(value):
    assert parse_yaml(yaml.safe_dump([value]), "a.yaml").data == [value]
