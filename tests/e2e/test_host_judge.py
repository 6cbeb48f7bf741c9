import pytest

from tests.support.hosts import offline
from tests.support.judges import blocks, fair, judged_quiz
from tests.support.quiz import answer_by_skill

pytestmark = pytest.mark.e2e


@pytest.mark.parametrize("host", ["dsh", "claude-code", "codex"])
@offline
def test_a_host_judges_with_no_shell(project, model, needs_sandbox, host):
    def script(request):
        return fair(request) if "The seal is" in request.text else answer_by_skill(request)

    model.script = script
    judge = {"agent": host} | ({"model": "openai/judge"} if host == "dsh" else {})
    judged_quiz(project, {"checks": [{"rubric": "Is right"}]}, 2, judge=judge)
    ran = project.probe("better", "--full")
    scores = {(trial["output"], trial["score"]) for trial in project.trials(ran)}
    assert scores == {("right", 1), ("wrong", 0)}, ran.stdout + ran.stderr
    for request in model.requests:
        if "The seal is" in request.text:
            assert "output" in blocks(request)
            assert not request.offers_shell
