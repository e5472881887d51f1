"""What goes into an Authorization header."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

_MARGIN = timedelta(seconds=30)


@dataclass(frozen=True)
class Token:
    value: str = field(repr=False)
    scheme: str = "Bearer"
    expires: datetime | None = None

    @property
    def header(self) -> str:
        return f"{self.scheme} {self.value}".strip()

    @property
    def is_fresh(self) -> bool:
        return self.expires is None or datetime.now(UTC) + _MARGIN < self.expires
