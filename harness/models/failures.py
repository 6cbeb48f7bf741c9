"""What a provider's error means: try again, stop the run, or blame the request."""

import json
import math
import re
import time
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime

from harness.errors import AgentFailed, Stop
from harness.models.routes import Route

LONGEST_WAIT = 300
# A spent quota comes as 429, like a rate limit, or from Anthropic also as 400.
SPENT_QUOTA = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)"
    r"|billing_(hard_limit|not_active|error)"
    r"|credit balance is too low|reached your specified (workspace )?API usage limits",
    re.IGNORECASE,
)
DAILY_LIMIT = re.compile(r"per.?day|daily", re.IGNORECASE)
BAD_KEY = re.compile(r"API_KEY_INVALID|API key not valid|Incorrect API key")
# These come with a status that usually blames the key or the load.
BAD_CONTENT = re.compile(r"moderation|flagged|Request too large", re.IGNORECASE)
# An error inside a 200 reply has a name in place of a status.
STATUS_BY_NAME = {
    401: re.compile("authentication_error|invalid_api_key"),
    429: re.compile("rate_limit|slow_down"),
    400: re.compile("invalid_|context_length|image|policy"),
}


class Transient(Exception):
    """Another attempt may succeed."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class RateLimited(Transient):
    pass


class Stalled(Transient):
    pass


class Broken(Transient):
    """The reply was cut off or unreadable. The provider may bill it all the same."""


class Rejected(AgentFailed):
    """The request is invalid. A program gets the provider's own words, and may mend it."""

    def __init__(self, message: str, status: int = 400, body: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.body = body


def failure(route: Route, status: int, body: str, headers: Mapping[str, str]) -> Exception:
    body = route.mask(body)
    said = f"{route.provider} answered {status}: {_message(body)}"
    wait = retry_after(headers)
    daily = status == 429 and wait is None and DAILY_LIMIT.search(body)
    if status == 402 or SPENT_QUOTA.search(body) or daily:
        return Stop(f"The quota is spent. {said}")
    if status in (403, 429) and BAD_CONTENT.search(body):
        return Rejected(said, 400, body)
    if status in (401, 403) or BAD_KEY.search(body):
        return Stop(f"The key was refused; check {route.key_env}. {said}")
    if status < 400 or status == 407:
        return Stop(f"Check the base URL and any proxy; redirects are not followed. {said}")
    if status < 500 and status not in (408, 409, 429):
        return Rejected(said, status, body)
    if wait is not None and wait > LONGEST_WAIT:
        return Stop(f"The provider asks for a wait of {wait / 60:,.0f} minutes. {said}")
    return RateLimited(said, wait) if status == 429 else Transient(said, wait)


def failure_in_reply(route: Route, error: object, headers: Mapping[str, str]) -> Exception:
    """For an error that arrives after status 200."""
    fields = error if isinstance(error, dict) else {}
    code = fields.get("code")
    names = f"{code} {fields.get('type')}"
    status = next((status for status, name in STATUS_BY_NAME.items() if name.search(names)), 500)
    if isinstance(code, int) and 400 <= code < 600:
        status = code
    return failure(route, status, json.dumps({"type": "error", "error": error}), headers)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The wait that the server asks for, in seconds."""
    try:
        if value := headers.get("retry-after-ms"):
            seconds = float(value) / 1000
        elif (value := headers.get("retry-after", ""))[:1].isalpha():
            date = parsedate_to_datetime(value)
            seconds = date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time()
        else:
            seconds = float(value)
    except ValueError:
        return None
    return max(0.0, seconds) if math.isfinite(seconds) else None


def _message(body: str) -> str:
    try:
        message = str(json.loads(body)["error"]["message"])
    except ValueError, LookupError, TypeError, RecursionError:
        message = body
    printable = "".join(c if c.isprintable() else " " for c in message[:500])
    return " ".join(printable.split()) or "(no message)"
