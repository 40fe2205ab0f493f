"""Findings: user-visible notes, warnings and questions about the data or a result."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Severity(StrEnum):
    NOTE = "note"
    WARNING = "warning"
    QUESTION = "question"
    """The GUI prompts the user; the CLI applies the default."""


@dataclass(frozen=True)
class Fix:
    """A suggested change, displayed as a button beside a finding."""

    label: str
    change: Any
    """A `ReadOptionsOverride` for a parsing finding, or a `RecipeEdit` for a data check."""


@dataclass(frozen=True)
class Finding:
    code: str
    column: str | None
    message: str
    severity: Severity = Severity.NOTE
    fixes: tuple[Fix, ...] = ()

    def to_json(self) -> dict[str, str | None]:
        """Return the code, column and message as a JSON-serializable dictionary."""
        return {"code": self.code, "column": self.column, "message": self.message}
