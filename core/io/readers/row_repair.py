"""Repair of rows in which a cell that contains the separator, such as Lee, Ann, is unquoted."""

from collections.abc import Sequence

import pyarrow as pa

from core.io.raw_table import Cells
from core.io.unique_values import UniqueValues

_REPAIR_SAMPLE_ROWS, _MAX_REPAIR_COLUMNS = 300, 200


class RowRepairer:
    """Repairs overlong rows, using column profiles from the rows of the modal width."""

    def __init__(self, columns: Sequence[Cells], separator: str) -> None:
        self._columns, self._separator = columns, separator
        self._categories: list[set[str] | None] = []
        self._is_numeric: list[bool] = []

    def repair_row(self, row: list[str]) -> list[str] | None:
        """Return `row` with adjacent cells joined, or None unless exactly one join is valid."""
        width = len(self._columns)
        extra_count = len(row) - width
        if (
            extra_count < 1
            or width > _MAX_REPAIR_COLUMNS
            or not any(cell.strip() for cell in row[width:])
        ):
            return None
        self._profile_columns()
        joined_cells = [
            self._separator.join(row[index : index + extra_count + 1]) for index in range(width)
        ]
        unique_values = UniqueValues(pa.array([*row, *joined_cells]))
        numeric_mask = (
            unique_values.numbers.is_parsed
            | unique_values.dates.is_parsed
            | ~unique_values.is_present
        )[unique_values.codes]
        is_numeric_by_cell = dict(zip([*row, *joined_cells], numeric_mask, strict=True))

        def is_valid_row(cells: list[str]) -> bool:
            return all(
                is_numeric_by_cell[cell]
                if is_numeric
                else categories is None or cell.strip() in categories
                for cell, is_numeric, categories in zip(
                    cells, self._is_numeric, self._categories, strict=False
                )
            )

        candidates = [
            [*row[:index], joined_cells[index], *row[index + extra_count + 1 :]]
            for index in range(width)
        ]
        valid_rows = [candidate for candidate in candidates if is_valid_row(candidate)]
        return valid_rows[0] if len(valid_rows) == 1 and not is_valid_row(row) else None

    def _profile_columns(self) -> None:
        for cells in self._columns[len(self._is_numeric) :]:
            unique_values = UniqueValues(cells[1:_REPAIR_SAMPLE_ROWS])
            present_count = unique_values.count_rows(unique_values.is_present)
            self._is_numeric.append(
                unique_values.count_rows(
                    unique_values.numbers.is_parsed | unique_values.dates.is_parsed
                )
                > 0.8 * present_count
            )
            is_categorical = (
                unique_values.is_present.sum() <= max(3, present_count / 10)
                and present_count > unique_values.is_present.sum()
            )
            self._categories.append(
                {"", *unique_values.raw_values.to_pylist()} if is_categorical else None
            )
