import csv

import pytest

from harness.scoring.judge.calibration import cohens_kappa, share_of
from tests.support.judges import always_first, blocks, fair, judged_quiz, says, with_judge
from tests.support.quiz import answer_by_skill

PAIRWISE = {"pairwise": "Which answer helps more?"}


def pairs(count):
    """The better output is first in half of them, and the longer in half of those."""
    rows = []
    for n in range(count):
        outputs = ["right" + "!" * (n % 4 // 2 * 9), "wrong..."][:: -1 if n % 2 else 1]
        rows.append(
            {"input": f"Q{n}", "output_1": outputs[0], "output_2": outputs[1], "label": n % 2 + 1}
        )
    return rows


def calibrate(project, rows, *flags):
    return project.write("labels.json", rows).run("judge", "calibrate", "labels.json", *flags)


@pytest.fixture
def judged(project, model):
    model.script = with_judge(fair)
    return judged_quiz(project, PAIRWISE)


def test_the_figures_agree_with_worked_examples():
    from scipy.stats import binomtest

    wilson = binomtest(35, 50).proportion_ci(method="wilson")
    accuracy = share_of([1] * 35 + [0] * 15)
    assert accuracy.interval == pytest.approx(tuple(wilson))
    # Both say yes 20 times and no 15 times; chance agreement is a half.
    labels, verdicts = [1] * 25 + [0] * 25, [1] * 20 + [0] * 5 + [1] * 10 + [0] * 15
    assert cohens_kappa(accuracy, labels, verdicts).value == pytest.approx(0.4)


def test_a_good_judge_is_trusted_and_its_wins_carry_no_warning(judged):
    result = calibrate(judged, pairs(40), "--json").json
    assert (result["trust"], result["kappa"]["value"]) == ("trusted", 1)
    assert result["picks_first"]["value"] == 0.5
    assert "rests on" not in judged.report(judged.probe("better"))


def test_a_few_labels_prove_nothing(judged):
    assert "unproven" in calibrate(judged, pairs(8)).stdout
    assert "found unproven" in judged.report(judged.probe("better"))


def test_a_lean_to_position_is_measured_and_named(judged, model):
    model.script = always_first
    result = calibrate(judged, pairs(40), "--json").json
    assert (result["trust"], result["ties"], result["picks_first"]["value"]) == ("poor", 1, 1)
    assert result["single_order_accuracy"]["value"] == 0.5
    assert "poor judge" in result["summary"]
    assert "shown first" in result["summary"]


def test_a_lean_to_length_is_measured_and_named(judged, model):
    model.script = lambda asked: says(
        winner=max("AB", key=lambda letter: len(blocks(asked)[f"answer-{letter}-output"]))
    )
    assert "favours longer answers more" in calibrate(judged, pairs(40)).stdout
    assert "favours" not in calibrate(judged, pairs(1)).stdout


def test_rubric_labels(judged):
    rows = [
        {"input": f"Q{n}", "output": "right" if n % 2 else "wrong", "label": n % 2 == 1}
        for n in range(40)
    ]
    result = calibrate(judged, rows, "--rubric", "Is right", "--json").json
    assert (result["mode"], result["trust"]) == ("rubric", "trusted")
    assert "uncalibrated" in judged.report(judged.probe("better"))


def test_a_judge_that_cannot_be_read_is_not_measured(judged, model):
    model.script = lambda request: "Both are fine."
    ran = calibrate(judged, pairs(100))
    assert ran.code == 3
    assert len(model.requests) < 200


@pytest.mark.parametrize(
    ("change", "said"),
    [({"label": 0}, "the label is `0`"), ({"label": ""}, "no row has a `label`")],
)
def test_bad_labels_are_refused(judged, model, change, said):
    ran = calibrate(judged, [pairs(1)[0] | change])
    assert (ran.code, model.requests) == (2, [])
    assert said in ran.stderr


def test_exported_pairs_are_blind_safe_in_a_spreadsheet_and_read_back(judged, model):
    formula = '=SUM(1,2)\n"wrong"'
    model.script = with_judge(
        fair, lambda asked: answer_by_skill(asked).text.replace("wrong", formula)
    )
    export = [
        "judge",
        "calibrate",
        "out.csv",
        "--export",
        judged.probe("better", "--full").json["run"],
    ]
    assert judged.run(*export).code == 0
    assert judged.run(*export).code == 2
    assert judged.run("judge", "calibrate", "new/out.csv", *export[3:]).code == 0
    assert export[-1] in judged.run(*export[:-1], "mistyped").stderr
    with (judged.root / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["output_1"] for row in rows} == {"right", f"'{formula}"}

    with (judged.root / "out.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"label": 1 if row["output_1"] == "right" else 2} for row in rows)
    model.requests.clear()
    result = judged.run("judge", "calibrate", "out.csv", "--json").json
    assert result["accuracy"]["value"] == 1
    assert {blocks(request)["answer-A-output"] for request in model.requests} == {"right", formula}
