"""What the model is shown of an episode. All of it is fenced, as others wrote it."""

from pathlib import Path

from harness.models.ask import fenced
from harness.skills.episode import Episode, Trace
from harness.skills.learned import Learned
from harness.skills.text import head_and_tail, sharing

PROMPTS = Path(__file__).parent / "prompts"
PREDICTION_CHARS, PREDICTION_BODY_CHARS = 6000, 1800
JUDGE_CHARS = 9000


def instructions(name: str) -> str:
    return (PROMPTS / f"{name}.md").read_text("utf-8").strip()


def for_prediction(episode: Episode, learned: Learned) -> str:
    parts = _before(episode) | {"learned": "\n".join(learned.lines())}
    parts["body"] = head_and_tail(parts["body"], PREDICTION_BODY_CHARS)
    return sharing(parts, PREDICTION_CHARS, _block)


def for_judge(episode: Episode) -> str:
    """It holds nothing of the prediction, which is scored against the judgement."""
    assert episode.trace
    return sharing(_before(episode) | {"trace": _told(episode.trace)}, JUDGE_CHARS, _block)


def _before(episode: Episode) -> dict[str, str]:
    skill, task = episode.skill, episode.task
    about = {"name": skill.name, "description": skill.description, "when": skill.when_to_use}
    earlier = [f"user: {text}" for text in task.user_messages[:-1]]
    earlier += [f"agent: {text}" for text in task.assistant_messages]
    return {
        "skill": "\n".join(f"{key}: {text}" for key, text in about.items() if text),
        "body": skill.body_excerpt,
        "earlier-messages": "\n".join(earlier),
        "task": task.user_goal,
    }


def _told(trace: Trace) -> str:
    lines = [
        f"tool {use.name} ({'ok' if use.ok else 'failed'}): {use.brief}"
        for use in trace.tool_sequence
    ]
    lines += [f"user: {text}" for text in trace.user_messages]
    lines += [f"agent: {text}" for text in trace.assistant_texts]
    lines += ["The skill was loaded again."] * trace.skill_reloaded
    return "\n".join([*lines, f"End of the turn: {trace.turn_end}"])


def _block(name: str, text: str, room: int) -> str:
    framing = len(fenced(name, text)) - len(text)
    return fenced(name, head_and_tail(text, max(room - framing, 30)))
