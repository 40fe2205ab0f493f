"""How the rows of a table depend on each other, with the evidence, as stored in a recipe."""

from dataclasses import dataclass
from enum import StrEnum


class DependenceKind(StrEnum):
    IDENTIFIER = "identifier"
    """Rows share a value of an identifier column, which no model may use."""
    IDENTIFIER_PART = "identifier-part"
    """Rows share the part of an identifier that `Dependence.pattern` extracts."""
    SHARED_VALUE = "shared-value"
    """Rows share a value of a column that may be a measurement, and so remains a feature."""
    NEAR_DUPLICATES = "near-duplicates"
    ADJACENT_ROWS = "adjacent-rows"
    SERIES = "series"
    """Rows that are consecutive in a time column resemble each other."""
    DRIFT = "drift"
    """The relation between the features and the target changes along a time column."""


TIME_KINDS = (DependenceKind.SERIES, DependenceKind.DRIFT)


@dataclass(frozen=True)
class DependenceEvidence:
    """The scores of related rows and of control rows.

    The scores are the fractions of row pairs with equal targets. For `DependenceKind.DRIFT` they
    are the leave-one-out AUCs of a model per period, and of one model for all periods.
    """

    related_score: float
    control_score: float
    feature_similarity: float = 0.0
    """One minus the ratio of the mean feature distance in related pairs to that in controls."""


@dataclass(frozen=True)
class Dependence:
    """A detected dependence between the rows of a table."""

    kind: DependenceKind
    column: str | None = None
    evidence: DependenceEvidence | None = None
    """None for an identifier that is recognized by its name alone."""
    pattern: str = ""
    """An RE2 expression whose group `key` is the shared part of an identifier."""
    example: tuple[str, str] = ("", "")
    """An identifier, and the part of it that `pattern` extracts."""
