"""Conversations saved as JSON: ATIF trajectories and OpenAI-style message lists."""

import hashlib
import re
from collections.abc import Iterator

import orjson

from harness.transcripts.reader import Reader, Record, as_object, exit_failure, text_of
from harness.transcripts.records import as_json
from harness.transcripts.tools import canonical_tool
from harness.transcripts.transcript import Step, Tokens

_LISTS = ("messages", "traj", "trajectory", "history", "conversation", "steps")
_EXIT_CODE = re.compile(
    r"^<returncode>(-?\d+)|^Exit code:? (-?\d+)|\[[\w ]*exit code:? (-?\d+)\.?\]\s*$", re.I
)
_ERROR = re.compile(r"\s*error\b", re.I)
# mini-swe-agent writes its command in the message, and gets the result as a user message.
_FENCED_COMMAND = re.compile(r"```(mswea_bash_command|bash)\n(.*?)\n```", re.S)


def messages_in(document: object) -> Iterator[Record]:
    """The messages of every conversation in a document, each conversation after a header."""
    if isinstance(document, dict):
        lists = (document[key] for key in _LISTS if isinstance(document.get(key), list))
        if _is_message(document):
            yield document
        else:
            yield from messages_in(next(lists, None))
    elif isinstance(document, list) and document:
        if _is_message(document[0]):
            # Files give no id, or the same one to every run.
            content = hashlib.sha256(as_json(document, orjson.OPT_SORT_KEYS))
            yield {"role": "header", "session": content.hexdigest()[:16]}
            yield from document
        else:
            for conversation in document:
                yield from messages_in(conversation)


def _is_message(record: object) -> bool:
    return isinstance(record, dict) and ("role" in record or {"step_id", "source"} <= set(record))


class ConversationReader(Reader):
    fenced: re.Match[str] | None = None

    @staticmethod
    def recognises(record: Record) -> bool:
        return any(messages_in(record))

    def read(self, record: Record) -> None:
        text = text_of(record.get("content") or record.get("message"))
        at = record.get("timestamp")
        fenced, self.fenced = self.fenced, None
        match record.get("role") or record.get("source") or record["type"]:
            case "header":
                self.close()
                self.position.conversations += 1
                self.position.session = f"{record['session']}-{self.position.conversations}"
                self.position.turns = 0
            case "user" if fenced and (fenced[1] != "bash" or text.startswith("<returncode>")):
                settle(self.call("", "bash", {"command": fenced[2]}, at=at), text)
            case "user" if results := _blocks(record, "tool_result"):
                for result in results:
                    step, flagged = self.calls[result["tool_use_id"]], bool(result.get("is_error"))
                    settle(step, text_of(result.get("content")), flagged)
            case "user":
                if self.finished or not self.begun:
                    self.begin()
                self.add("user", text=text, at=at)
            case "assistant" | "agent":
                self._assistant(record, text)
            case "tool" | "function":
                step = self.calls[record.get("tool_call_id") or record["name"]]
                settle(step, text, flagged=bool(record.get("is_error")))
            case "function_call":  # The Responses API lists calls and results beside messages.
                self.call(record["call_id"], record["name"], record.get("arguments"), at=at)
                self.finished = True
            case "function_call_output":
                settle(self.calls[record["call_id"]], text_of(record["output"]))
            case "system" if "context_management" in (record.get("extra") or {}):
                self.add("compaction", text=text, at=at)

    def _assistant(self, record: Record, text: str) -> None:
        at = record.get("timestamp")
        self.usage[str(len(self.usage))] = tokens_of(record.get("usage") or record.get("metrics"))
        if text:
            self.add("assistant", text=text, at=at)
        calls = record.get("tool_calls") or []
        for call in [*calls, *filter(None, [record.get("function_call")])]:
            function = call.get("function", call)
            name = function.get("name") or function["function_name"]
            call_id = call.get("id") or call.get("tool_call_id") or name
            self.call(call_id, name, function.get("arguments"), at=at)
        for use in _blocks(record, "tool_use"):
            self.call(use["id"], use["name"], use.get("input"), at=at)
        for result in (record.get("observation") or {}).get("results", ()):
            only_call = self.steps[-1] if len(calls) == 1 else None
            if step := self.calls.get(result.get("source_call_id"), only_call):
                settle(step, text_of(result.get("content")))
        self.fenced = None if calls else _FENCED_COMMAND.search(text)
        self.finished = True


def _blocks(message: Record, kind: str) -> list[Record]:
    """Anthropic's messages hold calls and results as parts of their content."""
    content = message.get("content")
    parts = content if isinstance(content, list) else []
    return [part for part in parts if isinstance(part, dict) and part.get("type") == kind]


def settle(step: Step, text: str, flagged: bool = False) -> None:
    result = as_object(text)
    code = result.get("exit_code", result.get("returncode"))
    if found := _EXIT_CODE.search(text):
        code = found[found.lastindex or 0]
    is_error = flagged or bool(result.get("error")) or (code is None and _ERROR.match(text))
    step.text, step.failure = text, exit_failure(code) or ("ERROR" if is_error else None)
    if canonical_tool(step.tool or "") == "skill" and not step.failure:
        step.skill = step.arguments.get("name") or step.arguments.get("skill")


def tokens_of(usage: Record | None) -> Tokens | None:
    if not usage or usage.get("prompt_tokens") is None:
        return None
    cached = (usage.get("prompt_tokens_details") or usage).get("cached_tokens") or 0
    output = usage.get("completion_tokens") or 0
    return Tokens(input=usage["prompt_tokens"], output=output, cached=cached)
