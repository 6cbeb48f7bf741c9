"""What a run has spent, and the point at which it must stop."""

from dataclasses import dataclass, field, replace

from harness.config.probe import BudgetSettings
from harness.errors import Stop


@dataclass
class Spent:
    usd: float | None = 0.0
    """None once a call had no known price."""
    tokens: int = 0
    paid_calls: int = 0
    replayed_calls: int = 0


@dataclass(frozen=True)
class Account:
    """One gateway's spending, as the others that share its budget hear of it."""

    spent: Spent = field(default_factory=Spent)
    usd: float = 0.0
    tokens: int = 0
    """These two count against the limits, estimates included."""

    def __add__(self, other: Account) -> Account:
        one, two = self.spent, other.spent
        spent = Spent(
            None if one.usd is None or two.usd is None else one.usd + two.usd,
            one.tokens + two.tokens,
            one.paid_calls + two.paid_calls,
            one.replayed_calls + two.replayed_calls,
        )
        return Account(spent, self.usd + other.usd, self.tokens + other.tokens)

    def progress(self) -> int:
        """Grows with every call, so it tells the later of a gateway's two accounts."""
        return self.tokens + self.spent.paid_calls + self.spent.replayed_calls


class Budget:
    def __init__(self, limits: BudgetSettings) -> None:
        self.spent = Spent()
        self._limits = limits
        # These go on counting where `spent` cannot say: beside unknown prices, and by estimate.
        self._usd = 0.0
        self._tokens = 0
        self.elsewhere = Account()
        """What the other workers of a cluster have spent."""

    def account(self) -> Account:
        return Account(replace(self.spent), self._usd, self._tokens)

    def require_room(self, *, free: bool) -> None:
        usd, tokens = self._limits.usd, self._limits.tokens
        if usd is not None and self._usd + self.elsewhere.usd >= usd and not free:
            raise Stop(f"The budget of ${usd:g} is spent (`budget.usd` in probe.yaml).")
        if tokens is not None and self._tokens + self.elsewhere.tokens >= tokens:
            raise Stop(f"The budget of {tokens:,} tokens is spent (`budget.tokens` in probe.yaml).")

    def reserve(self, tokens: int, cost: float | None) -> None:
        """Count what may have been billed against the limits, without reporting it as spent."""
        self._tokens += tokens
        self._usd += cost or 0

    def charge(self, tokens: int, cost: float | None) -> None:
        self.reserve(tokens, cost)
        spent = self.spent
        spent.paid_calls += 1
        spent.tokens += tokens
        spent.usd = None if cost is None or spent.usd is None else spent.usd + cost
