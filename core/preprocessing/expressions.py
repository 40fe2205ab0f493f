"""Expression trees over a table's columns, and the interface that evaluates or translates them.

An expression has one value per row: a number, a date or a category. A category node has `labels`.
Numeric backends represent a category by its index in `labels`, and text backends by the label.

The rule for missing values: a node is missing wherever one of its operands is, except `IsMissing`,
which is never missing. An empty cell and a category unseen in training are missing.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from core.caching import cached_property
from core.io.table import ParseSpec

T = TypeVar("T")


@dataclass(frozen=True)
class SourceColumn:
    """A required input column, and the rules for parsing it."""

    name: str
    parse_spec: ParseSpec


# With eq=True, all instances of a subclass that sets eq=False would compare equal.
@dataclass(frozen=True, eq=False)
class Expression(ABC):
    """An immutable node of an expression tree."""

    @abstractmethod
    def accept(self, backend: Any) -> Any:
        """Return the result of the method of `backend` that handles this node type.

        Each subclass narrows `backend` to the interface that declares its method.
        """

    def get_operands(self) -> tuple["Expression", ...]:
        """Return the child nodes."""
        return ()

    def iter_nodes(self) -> Iterator["Expression"]:
        """Yield this node and its descendants, in pre-order."""
        yield self
        for operand in self.get_operands():
            yield from operand.iter_nodes()


@dataclass(frozen=True)
class NumberColumn(Expression):
    """The cells of a numeric column. Those equal to one of `missing_values` are missing."""

    source: SourceColumn
    missing_values: tuple[float, ...] = ()

    def accept(self, backend: "ExpressionBackend[T]") -> T:
        return backend.visit_number_column(self)


@dataclass(frozen=True)
class DateColumn(Expression):
    """The cells of a date column, as days since 1970-01-01. `missing_values` are whole days."""

    source: SourceColumn
    missing_values: tuple[float, ...] = ()

    def accept(self, backend: "ExpressionBackend[T]") -> T:
        return backend.visit_date_column(self)


@dataclass(frozen=True, eq=False)
class CategoryLookup(Expression):
    """The category of each cell of a categorical or text column. Hashed by identity."""

    source: SourceColumn
    category_codes: Mapping[str, int]
    """Maps each normalized category to its index. Any other cell is missing."""
    labels: tuple[str, ...] = ()
    """Empty if only `IsMissing` reads the result, so that exports need not list the labels."""

    def accept(self, backend: "ExpressionBackend[T]") -> T:
        return backend.visit_category_lookup(self)

    @cached_property
    def indices_by_key(self) -> dict[str, int]:
        """`category_codes` by lookup key, including the aliases of each key."""
        parse_spec = self.source.parse_spec
        indices = {
            parse_spec.get_category_key(key): index for key, index in self.category_codes.items()
        }
        return parse_spec.add_aliases(indices)

    def find_index(self, cell: str) -> int | None:
        """Return the category index of `cell`, or None if it is missing."""
        return self.indices_by_key.get(self.source.parse_spec.get_category_key(cell))


@dataclass(frozen=True)
class IsMissing(Expression):
    """A category: index 1 where `operand` is missing, otherwise index 0."""

    operand: Expression
    labels: tuple[str, ...]

    def accept(self, backend: "ExpressionBackend[T]") -> T:
        return backend.visit_is_missing(self)

    def get_operands(self) -> tuple[Expression, ...]:
        return (self.operand,)


class DateField(Enum):
    YEAR = auto()
    """A number."""
    MONTH = auto()
    """A category: index 0 is January."""
    WEEKDAY = auto()
    """A category: index 0 is Monday."""


@dataclass(frozen=True)
class DatePart(Expression):
    """One calendar field of the date `operand`."""

    operand: Expression
    field: DateField
    labels: tuple[str, ...] = ()

    def accept(self, backend: "ExpressionBackend[T]") -> T:
        return backend.visit_date_part(self)

    def get_operands(self) -> tuple[Expression, ...]:
        return (self.operand,)


@dataclass(frozen=True)
class DateDifference(Expression):
    """The number of whole calendar days from the date `start` to the date `end`."""

    start: Expression
    end: Expression

    def accept(self, backend: "ExpressionBackend[T]") -> T:
        return backend.visit_date_difference(self)

    def get_operands(self) -> tuple[Expression, ...]:
        return (self.start, self.end)


class ExpressionBackend(ABC, Generic[T]):
    """Evaluates or translates an expression to a `T`, with one method per node type."""

    def visit(self, expression: Expression) -> T:
        """Return the result of the `visit_*` method for the type of `expression`."""
        result: T = expression.accept(self)
        return result

    @abstractmethod
    def visit_number_column(self, node: NumberColumn) -> T: ...

    @abstractmethod
    def visit_date_column(self, node: DateColumn) -> T: ...

    @abstractmethod
    def visit_category_lookup(self, node: CategoryLookup) -> T: ...

    @abstractmethod
    def visit_is_missing(self, node: IsMissing) -> T: ...

    @abstractmethod
    def visit_date_part(self, node: DatePart) -> T: ...

    @abstractmethod
    def visit_date_difference(self, node: DateDifference) -> T: ...
