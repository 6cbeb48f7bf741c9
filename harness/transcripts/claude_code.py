"""Claude Code's session log, and its `stream-json` output."""

import re

from harness.transcripts.reader import Reader, Record, text_of
from harness.transcripts.transcript import Step, Tokens

_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d+)")
# Versions before `toolDenialKind` say so only in words.
_DENIAL = re.compile(
    r"Claude requested permissions|The user doesn't want to|Permission (to|for) .*denied"
    r"|.{0,200}(requires|needs) approval"
)
_COMMAND = re.compile(r"<command-name>/?(.*?)</command-name>")
_COMMAND_ARGUMENTS = re.compile(r"<command-args>(.*?)</command-args>", re.S)
# What the host or an editor puts before the words that the user typed.
_CONTEXT = re.compile(r"(?:<(system-reminder|ide_\w+)>.*?</\1>\s*)+", re.S)
_NOT_A_PROMPT = ("<bash-", "<task-notification>", "<system-reminder>")
_ENDS_TURN = ("<local-command-std", "[Request interrupted by user")


class ClaudeCodeReader(Reader):
    ignored = re.compile(
        rb'{"type":"(api-request|call-started|cost-state|file-history|last-prompt|queue-operation)'
    )
    command: Step | None = None
    """A /command. It is a prompt only if the model goes on to answer it."""

    @staticmethod
    def recognises(record: Record) -> bool:
        return "sessionId" in record and record.get("type") in ("user", "assistant")

    def read(self, record: Record) -> None:
        match record["type"]:
            case "user":
                self._user(record)
            case "assistant":
                self._assistant(record)
            case "system" if record.get("subtype") == "compact_boundary":
                self.add("compaction", at=record.get("timestamp"))
                self.finished = self.finished or not self.begun
            case "attachment" if record["attachment"].get("commandMode") == "prompt":
                # The user typed while the agent was working.
                self.add("user", text=text_of(record["attachment"]["prompt"]))

    def _user(self, record: Record) -> None:
        content = record["message"]["content"]
        blocks = content if isinstance(content, list) else []
        results = [block for block in blocks if block["type"] == "tool_result"]
        for block in results:
            self._result(block, record)
        if results or record.get("isCompactSummary") or record.get("isSynthetic"):
            return
        text = text_of(content)
        if context := _CONTEXT.match(text):
            text = text[context.end() :] or text
        if record.get("isMeta"):
            if self.command and text.startswith("Base directory for this skill:"):
                skill = self.command.text.split()[0].removeprefix("/")
                self._answer_command()
                self.add("skill", skill=skill, at=record.get("timestamp"))
        elif text.startswith(_ENDS_TURN):
            self.command, self.finished = None, True
        elif not text.startswith(_NOT_A_PROMPT):
            self._prompt(text, record)

    def _prompt(self, text: str, record: Record) -> None:
        if self._is_aside(record) and (self.begun or self.position.turns):
            return
        self.begin(record.get("uuid", ""))
        self.position.session = record.get("sessionId", self.position.session)
        self.position.cwd = record.get("cwd", self.position.cwd)
        if record.get("isSidechain"):  # A subagent's log, in a file of its own.
            self.position.session += f"/{record.get('agentId', record.get('uuid'))}"
            self.position.delegated = True
        self.command = None
        if text.startswith("<command-") and (name := _COMMAND.search(text)):
            typed = " ".join([f"/{name[1]}", *_COMMAND_ARGUMENTS.findall(text)]).strip()
            self.command = Step(kind="user", text=typed, at=record.get("timestamp"))
        else:
            self.add("user", text=text, at=record.get("timestamp"))

    def _answer_command(self) -> None:
        if self.command:
            self.steps.append(self.command)
            self.command = None

    def _is_aside(self, record: Record) -> bool:
        """Whether a subagent wrote this record in its parent's log."""
        by_subagent = record.get("isSidechain") or record.get("parent_tool_use_id")
        return bool(by_subagent) and not self.position.delegated

    def _assistant(self, record: Record) -> None:
        self._answer_command()
        message, at, aside = record["message"], record.get("timestamp"), self._is_aside(record)
        if message.get("model") == "<synthetic>":
            if record.get("isApiErrorMessage") or record.get("error"):
                code = str(record.get("apiErrorStatus") or record.get("error") or "ERROR")
                self.add("error", text=text_of(message["content"]), failure=code, at=at)
            self.finished = not aside
            return
        self.count(message.get("id") or record["uuid"], tokens_of(message.get("usage")))
        self.finished = False
        for block in message["content"]:
            if block["type"] == "tool_use":
                self.call(block["id"], block["name"], block["input"], at=at, delegated=aside)
                self.finished = False
            elif block["type"] == "text" and not aside:
                self.add("assistant", text=block["text"], at=at)
                self.finished = message.get("stop_reason") != "tool_use"

    def _result(self, block: Record, record: Record) -> None:
        step = self.calls[block["tool_use_id"]]
        step.text = text_of(block.get("content"))
        if block.get("is_error"):
            code = _EXIT_CODE.match(step.text)
            step.failure = code[1] if code else "ERROR"
            step.denied = "toolDenialKind" in record or bool(_DENIAL.match(step.text))
        elif step.tool == "Skill":
            step.skill = step.arguments.get("skill") or step.arguments.get("command")


class ClaudeCodeStreamReader(ClaudeCodeReader):
    @staticmethod
    def recognises(record: Record) -> bool:
        return record.get("type") == "system" and "session_id" in record

    def read(self, record: Record) -> None:
        match record["type"], record.get("subtype"):
            case "system", "init":
                self.begin()
                self.position.session, self.position.cwd = record["session_id"], record.get("cwd")
            case "result", _:
                # Only this record has the final count of output tokens.
                self.usage = dict.fromkeys(self.usage)
                if self.usage:
                    self.usage[self.position.counted] = tokens_of(record.get("usage"))
                for denial in record.get("permission_denials", ()):
                    self.calls[denial["tool_use_id"]].denied = True
                self.finished = True
            case "user", _ if record.get("isReplay"):
                pass
            case _:
                super().read(record)
                self.finished = False


def tokens_of(usage: Record | None) -> Tokens | None:
    if not usage:
        return None
    cached = usage.get("cache_read_input_tokens") or 0
    fresh = (usage.get("input_tokens") or 0) + (usage.get("cache_creation_input_tokens") or 0)
    return Tokens(input=fresh + cached, output=usage.get("output_tokens") or 0, cached=cached)
