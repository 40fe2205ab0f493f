"""User options that override what the reader detects in a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

FIXED_WIDTH = "fixed"
"""The separator of text whose columns are aligned with spaces."""
HTML_CELLS = "html"
"""The separator of an HTML table, whose numbers follow a locale as those of a CSV do."""

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class ReadOptions:
    """Options for reading a file. A value of None is detected automatically."""

    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_above: int | None = None
    """The number of file rows above the table."""
    skip_below: int | None = None
    """The number of non-empty note rows below the table."""
    decimal: str | None = None
    day_first: bool | None = None
    kinds: Mapping[str, str] = field(default_factory=dict)
    """`ColumnType` values by column name."""
    marks_answer: Mapping[str, bool] = field(default_factory=dict)
    """By column, whether missing tokens such as ? and N/A are categories."""
    names: tuple[str, ...] = ()
    """The names of the leading columns of a file without a header."""
    exact_spelling: Mapping[str, bool] = field(default_factory=dict)
    """By column, whether raw values are matched exactly instead of by normalized key."""
    repair_dates: Mapping[str, bool] = field(default_factory=dict)
    """By column, whether dates whose day and month a spreadsheet swapped are swapped back."""
    clock_units: Mapping[str, int] = field(default_factory=dict)
    """By column, the seconds in the first part of a time such as 18:30: 3600 or 60."""
    header_rows: int | None = None
    """The number of rows that are joined into the column names."""
    skip_under_header: int | None = None
    """The number of unit or label rows between the header and the data."""
    keep_totals: bool = False
    skip_hidden: bool = False
    """Whether rows that are hidden or filtered out in a sheet are skipped."""
    raw_dates: tuple[str, ...] = ()
    """The columns of `FileLayout.converted_dates` that keep their stored values."""

    def fill_layout(self, fallback: "ReadOptions") -> "ReadOptions":
        """Return a copy whose unset sheet, separator, header and top offset are `fallback`'s."""
        return replace(
            self,
            sheet=fallback.sheet if self.sheet is None else self.sheet,
            separator=fallback.separator if self.separator is None else self.separator,
            header=fallback.header if self.header is None else self.header,
            skip_above=fallback.skip_above if self.skip_above is None else self.skip_above,
        )

    def rename_columns(self, names: Mapping[str, str]) -> "ReadOptions":
        """Return a copy with per-column options re-keyed by `names` (old name to new name)."""

        def rename_keys(by_column: Mapping[str, _Value]) -> dict[str, _Value]:
            return {names.get(name, name): value for name, value in by_column.items()}

        return replace(
            self,
            kinds=rename_keys(self.kinds),
            marks_answer=rename_keys(self.marks_answer),
            exact_spelling=rename_keys(self.exact_spelling),
            repair_dates=rename_keys(self.repair_dates),
            clock_units=rename_keys(self.clock_units),
        )


DEFAULT_READ_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class ReadOptionsOverride:
    """New values for some read options, as applied by the fix of a finding."""

    options: Mapping[str, Any]
    """Values by option key. Project files store the keys, so they do not follow field names."""

    def apply_to_options(self, options: ReadOptions) -> ReadOptions:
        """Return `options` with these values. Per-column mappings are merged, not replaced."""
        values = dict(self.options)
        updated = replace(
            options,
            sheet=values.pop("sheet", options.sheet),
            separator=values.pop("separator", options.separator),
            encoding=values.pop("encoding", options.encoding),
            header=values.pop("header", options.header),
            skip_above=values.pop("skip_above", options.skip_above),
            skip_below=values.pop("skip_below", options.skip_below),
            decimal=values.pop("decimal", options.decimal),
            day_first=values.pop("day_first", options.day_first),
            kinds={**options.kinds, **values.pop("kinds", {})},
            marks_answer={**options.marks_answer, **values.pop("marks_answer", {})},
            names=values.pop("names", options.names),
            exact_spelling={**options.exact_spelling, **values.pop("exact_spelling", {})},
            repair_dates={**options.repair_dates, **values.pop("repair_dates", {})},
            clock_units={**options.clock_units, **values.pop("clock_units", {})},
            header_rows=values.pop("header_rows", options.header_rows),
            skip_under_header=values.pop("skip_under_header", options.skip_under_header),
            keep_totals=values.pop("keep_totals", options.keep_totals),
            skip_hidden=values.pop("skip_hidden", options.skip_hidden),
            raw_dates=values.pop("raw_dates", options.raw_dates),
        )
        if values:
            raise ValueError(f"Unknown option keys: {sorted(values)}")
        return updated
