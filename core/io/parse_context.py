"""The context in which one column is parsed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.findings import Finding
from core.io.options import DEFAULT_READ_OPTIONS, ReadOptions
from core.io.table import Column, FileLayout

ParsedColumn = tuple[Column, list[Finding]]


@dataclass(frozen=True)
class ParseContext:
    """The file-level evidence and the user options that affect how a column is parsed."""

    layout: FileLayout
    options: ReadOptions = DEFAULT_READ_OPTIONS
    is_na_missing: bool = False
    file_row_numbers: Sequence[int] | np.ndarray = range(2, 2**31)
