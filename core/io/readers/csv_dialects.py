"""Detects the separator and the quoting of delimited text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from core.io.size_limits import MAX_FILE_BYTES

if TYPE_CHECKING:
    from _csv import Reader

SEPARATORS = ("\t", ";", "|", ",")
"""In tie-breaking order. The comma is last, because it may be a decimal separator."""
_SNIFFED_BYTES = 300_000

csv.field_size_limit(MAX_FILE_BYTES)


@dataclass(frozen=True)
class CsvDialect:
    """The separator, quote character and escape character of delimited text."""

    separator: str
    quote: str | None = '"'
    escape: str | None = None
    is_padded: bool = False
    """Whether spaces precede opening quotation marks, or are the separator."""

    def iterate_rows(self, text: str) -> Iterator[list[str]]:
        """Return an iterator over the rows of `text`."""
        return self.make_reader(io.StringIO(text, newline=""))

    def make_reader(self, lines: Iterator[str], strict: bool = False) -> "Reader":
        """Return a `csv.reader` of `lines`. If `strict`, invalid quoting raises `csv.Error`."""
        return csv.reader(
            (line.strip() + "\n" for line in lines) if self.separator == " " else lines,
            delimiter=self.separator,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=self.is_padded,
            strict=strict,
        )

    def count_row_widths(self, text: str) -> Counter[int]:
        """Count the non-empty rows of each width among the first 1,000 rows of `text`."""
        return Counter(len(row) for row in islice(self.iterate_rows(text), 1000) if row)


def get_sample(data: bytes) -> str:
    """Return a decoded prefix of the UTF-8 `data` for dialect detection."""
    if len(data) > _SNIFFED_BYTES:
        # Whole lines, and several of them even if the table is very wide.
        prefix = data[: 20 * _SNIFFED_BYTES]
        line_ends = [match.end() for match in islice(re.finditer(rb"[\r\n]+", prefix), 1000)]
        sampled_ends = [
            end for index, end in enumerate(line_ends) if index < 20 or end <= _SNIFFED_BYTES
        ]
        data = prefix[: sampled_ends[-1]] if sampled_ends else prefix
    return data.decode(errors="ignore")


def get_modal_width(widths: Counter[int]) -> int:
    """Return the most frequent row width above 1, so that titles are ignored, or else 1."""
    multi_cell_widths = [width for width in widths if width > 1] or [1]
    return max(multi_cell_widths, key=lambda width: (widths[width], width))


def measure_width_consistency(dialect: CsvDialect, sample: str) -> float:
    """Return a score from 0 to 1 for how uniformly `dialect` splits `sample` into columns."""
    widths = dialect.count_row_widths(sample)
    modal_width = get_modal_width(widths)
    return (
        0.0
        if modal_width == 1
        else (widths[modal_width] + widths.total() - widths[1]) / widths.total() / 2
    )


def sniff_dialect(sample: str, separator: str | None) -> CsvDialect:
    """Return the dialect that best fits `sample`. If `separator` is None, it is detected."""
    candidates = []
    for candidate in (
        [separator] if separator else [candidate for candidate in SEPARATORS if candidate in sample]
    ):
        base_dialect = CsvDialect(
            candidate, is_padded=candidate == " " or f'{candidate} "' in sample
        )
        candidates.append(base_dialect)
        if f"\\{candidate}" in sample or '\\"' in sample:
            candidates.append(replace(base_dialect, escape="\\"))
        if f"'{candidate}'" in sample and '"' not in sample:
            candidates.insert(-1, replace(base_dialect, quote="'"))
    scores = [measure_width_consistency(dialect, sample) for dialect in candidates]
    if separator or max(scores, default=0) >= 0.3:
        best_dialect = candidates[int(np.argmax(scores))]
        if separator or not _is_one_column(best_dialect, sample):
            return best_dialect
    space_dialect = CsvDialect(" ", is_padded=True)
    consistency = measure_width_consistency(space_dialect, sample)
    if consistency == 1 or (
        consistency > 0.8 and get_modal_width(space_dialect.count_row_widths(sample)) > 3
    ):
        return space_dialect
    return CsvDialect(
        next((candidate for candidate in reversed(SEPARATORS) if candidate not in sample), "\t")
    )


def _is_one_column(dialect: CsvDialect, sample: str) -> bool:
    """Return whether `sample` is one column of numbers with decimal commas, such as 1,5."""
    first, *rest = sample.split() or [""]
    has_only_numbers = all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in rest)
    return dialect.separator == "," and "," not in first and has_only_numbers
