"""The pandas steps that validate and parse one source column in the scikit-learn export."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import FeatureUnion

from core.export.category_lookup import CategoryResolver
from core.export.column_format import ColumnFormat, is_percentage
from core.export.context import ExportContext
from core.export.sklearn.transformers import (
    chain_steps,
    make_column_steps,
    make_step,
)
from core.export.text_parsers import RegexSubstitution, make_parser
from core.i18n import _
from core.io.table import TRAILING_PERIOD
from core.preprocessing.expressions import (
    DateColumn,
    NumberColumn,
    SourceColumn,
)

_TEXT_TAG = "'"
"""The prefix that distinguishes a text cell from a typed one after both are converted to str."""


_MISSING = "\ue000"
"""A private-use character that represents NaN among strings."""


@dataclass(frozen=True)
class ColumnReader:
    """The pipeline steps that parse one column. Each list of steps takes a Series."""

    normalize: list[Any]
    validators: list[list[Any]]
    """Each takes the normalized cells, and replaces an invalid one with an error message."""
    convert: list[Any]
    """From the normalized cells to an array of shape (row_count, 1)."""

    def make_steps(self) -> list[Any]:
        """Return the steps that normalize the cells, raise on an invalid one, and convert them."""
        raise_steps = [
            make_step(pd.Series.astype, dtype=float),
            *make_column_steps(),
            make_step(np.delete, obj=0, axis=1),
        ]
        branches = [
            (f"validate_{number}", chain_steps([*steps, *raise_steps]))
            for number, steps in enumerate(self.validators, 1)
        ]
        if not branches:
            return [*self.normalize, *self.convert]
        return [*self.normalize, FeatureUnion([*branches, ("convert", chain_steps(self.convert))])]


def get_misread_float_pattern(column_format: ColumnFormat) -> str | None:
    """Return a regex for the floats that pandas may have misparsed from text such as 1.234 (1234).

    This occurs in a file with decimal commas. Return None if the column has no such floats.
    """
    if column_format.parse_spec.decimal != ",":
        return None
    has_bare_thousands = column_format.column is None or column_format.has_shape(r"^-?0{1,3}\.000$")
    if column_format.has_thousands_separators and has_bare_thousands:
        return r"-?[1-9]\d{0,2}\.\d{1,3}\Z"
    if column_format.column is None or column_format.has_shape(r",000|^-?0+\.000"):
        return None
    return r"-?[1-9]\d{0,2}\.\d{3}\Z"


def map_cells(mapping: object) -> Any:
    return make_step(pd.Series.map, func=mapping)


def _apply_rules(rules: Iterable[RegexSubstitution]) -> list[Any]:
    """Return steps that apply `rules` to text cells. They cost nothing on a numeric column."""
    return [
        make_step(pd.Series.replace, to_replace=old, value=new, regex=True) for old, new in rules
    ]


def _convert_to_text(missing: str = "") -> list[Any]:
    string_steps = [
        make_step(pd.Series.astype, dtype="string"),
        make_step(pd.Series.fillna, value=missing),
    ]
    return [*string_steps, make_step(pd.Series.astype, dtype=object)]


def _convert_categorical_dtype() -> list[Any]:
    """Return steps after which text is replaceable in any column, and numbers are still typed."""
    return [make_step(np.asarray), make_step(pd.Series), make_step(pd.Series.fillna, value=np.nan)]


def _make_message(name: str, cell: str = r"\g<0>") -> str:
    """Return an error message as a replacement for `re.sub`."""
    message = _("Column “{column}” has “{cell}”, which cannot be read with certainty.")
    return message.format(column=name.replace("\\", "\\\\"), cell=cell)


def _make_accept_steps(pattern: str, name: str) -> list[Any]:
    return _apply_rules([(pattern, "0"), (r"(?s)^(?!0\Z).+", _make_message(name)), (r"^\Z", "0")])


def _make_reject_steps(pattern: str, message: str) -> list[Any]:
    return _apply_rules([(rf"(?s)^(?!{pattern}).*\Z", "+0"), (rf"(?s)^{pattern}.*", message)])


def _make_text_reader(context: ExportContext, source: SourceColumn) -> ColumnReader:
    """Return a reader of a numeric or date column whose `convert` steps output canonical text."""
    parser = make_parser(context.formats[source.name])
    normalized_characters = {
        character: unicodedata.normalize("NFKC", character)
        for character in context.find_characters(source)
    }
    rules = [
        (character, replacement.replace("\\", "\\\\"))
        for character, replacement in normalized_characters.items()
        if replacement != character
    ]
    normalize = _apply_rules([*rules, *parser.normalize])
    validators = [_make_accept_steps(parser.pattern, source.name)]
    return ColumnReader(normalize, validators, _apply_rules(parser.convert))


def make_date_reader(context: ExportContext, node: DateColumn) -> ColumnReader:
    reader = _make_text_reader(context, node.source)
    day_steps = [make_step(np.asarray, dtype="M8[D]"), make_step(pd.Series)]
    day_steps += [make_step(pd.Series.sub, other=np.datetime64(0, "s"))]
    day_steps += [make_step(pd.Series.div, other=np.timedelta64(1, "D"))]
    if node.missing_values:
        day_steps.append(
            make_step(pd.Series.replace, to_replace=list(node.missing_values), value=np.nan)
        )
    normalize = [*_convert_to_text(), *reader.normalize]
    return ColumnReader(normalize, reader.validators, [*day_steps, *make_column_steps()])


def make_number_reader(context: ExportContext, node: NumberColumn) -> ColumnReader:
    source, reader = node.source, _make_text_reader(context, node.source)
    column_format, parse_spec = context.formats[source.name], source.parse_spec
    normalize_steps, validators, convert_steps = reader.normalize, reader.validators, reader.convert
    if parse_spec.clock_unit:
        normalize_steps = [*_convert_to_text(), *normalize_steps]
        convert_steps += _sum_duration_fields(parse_spec.clock_unit)
    else:
        normalize_steps = [*_convert_categorical_dtype(), *normalize_steps]
        validators += _make_typed_validators(column_format, source.name)
        convert_steps += [
            *_apply_rules([(r"^\Z", "nan")]),
            make_step(pd.Series.astype, dtype=float),
        ]
    missing_values = [*node.missing_values, np.inf, -np.inf]
    convert_steps += [
        make_step(pd.Series.replace, to_replace=missing_values, value=np.nan),
        *make_column_steps(),
    ]
    return ColumnReader(normalize_steps, validators, convert_steps)


def _make_typed_validators(column_format: ColumnFormat, name: str) -> list[list[Any]]:
    """Return validators of the cells that are not text."""
    patterns = []
    if is_percentage(column_format.parse_spec):
        patterns.append(r"-?(?:0\.0*[1-9]\d*|1(?:\.0*)?|[\d.]+e-\d+)\Z")
    if misread_pattern := get_misread_float_pattern(column_format):
        patterns.append(misread_pattern)
    typed_cell_steps = [*_apply_rules([(r"(?s)^.*\Z", "0")]), *_convert_to_text()]
    validators = [
        [*typed_cell_steps, *_make_reject_steps(pattern, _make_message(name))]
        for pattern in patterns
    ]
    if not column_format.parse_spec.is_boolean:
        message = _("Column “{column}” holds numbers, and was given true or false.")
        messages = dict.fromkeys((bool, np.bool_), message.format(column=name))
        validators.append([map_cells(type), map_cells(messages)])
    return validators


def _sum_duration_fields(unit: int) -> list[Any]:
    """Return steps from the parser's nine fields to a value, with the rounding of prediction."""
    field_weights = np.zeros((9, 5))
    field_weights[range(9), [4, 0, 0, 0, 0, 1, 2, 2, 3]] = [1, 43_200, 3600, 60, 1, 1, 60, 1, 1]
    return [
        *_apply_rules([(r"^\Z", " ".join(["nan"] * 9))]),
        map_cells(str.split),
        make_step(pd.Series.tolist),
        make_step(np.asarray, dtype=float),
        make_step(np.dot, b=field_weights),
        make_step(np.dot, b=np.eye(3)[[0, 0, 1, 1, 2]]),
        make_step(pd.DataFrame),
        make_step(pd.DataFrame.mul, other=[1, unit, 86_400]),
        make_step(pd.DataFrame.div, other=[1, 60, 1]),
        make_step(pd.DataFrame.sum, axis=1, skipna=False),
        make_step(pd.Series.div, other=unit),
    ]


def make_category_reader(lookup: CategoryResolver, name: str) -> ColumnReader:
    is_tagged = bool(lookup.indices_by_number) or lookup.rejects_booleans
    tag = _TEXT_TAG if is_tagged else ""
    normalize = [make_step(pd.Series.astype, dtype=object)]
    normalize += _apply_rules([(r"^\s*", tag)] if tag else [])
    normalize += _convert_to_text(_MISSING if lookup.rejects_nan else "")
    if not lookup.parse_spec.is_exact_match:
        normalize += [make_step(pd.Series.str), make_step(pd.Series.str.normalize, form="NFKC")]
        normalize.append(map_cells(str.lower))
    normalize += [map_cells(str.split), map_cells(" ".join)]
    if not lookup.parse_spec.is_exact_match:
        normalize += _apply_rules([(f"(?!^{_TEXT_TAG})" * is_tagged + TRAILING_PERIOD, r"\1")])
    indices = {
        **lookup.indices_by_text,
        **{tag + text: index for text, index in lookup.indices_by_text.items()},
    }
    indices |= _format_number_keys(lookup.indices_by_number)

    rejected_patterns = [re.escape(key) + r"\Z" for key, index in indices.items() if index is None]
    rejected_patterns += [r"[\d.]+e\+\d+\Z"] if lookup.indices_by_number else []
    rejected_patterns += [r"(?:True|False)\Z"] if lookup.rejects_booleans else []
    if lookup.numeral_pattern and is_tagged:
        non_numerals = (
            text
            for text in lookup.indices_by_text
            if not re.fullmatch(lookup.numeral_pattern, text)
        )
        rejected_patterns.append(
            tag + "".join(rf"(?!{re.escape(text)}\Z)" for text in non_numerals) + r".*\d"
        )
        numeral = rf"^{tag}(?=(?:{lookup.numeral_pattern})$)\+?(-?)0*(\d+)(?:[.,](\d*?)0*)?$"
        normalize += _apply_rules([(numeral, r"\1\2.\3"), (r"^(-?\d+)\.$", r"\1")])
    validators = []
    if rejected_patterns:
        reject_steps = _make_reject_steps(
            f"(?=(?:{'|'.join(rejected_patterns)})){tag and tag + '?'}(.*)",
            _make_message(name, r"\1"),
        )
        validators.append(reject_steps)
    if lookup.rejects_nan:
        message = _(
            "Column “{column}” has missing values, which may be answers such as None or NA. Read"
            " the file with dtype=str, keep_default_na=False, and give a blank as empty text."
        )
        validators.append(
            _make_reject_steps(_MISSING, message.format(column=name.replace("\\", "\\\\")))
        )
    unambiguous_indices = {key: index for key, index in indices.items() if index is not None}
    return ColumnReader(
        normalize, validators, [map_cells(unambiguous_indices), *make_column_steps()]
    )


def _format_number_keys(numbers: Mapping[float, int | None]) -> dict[str, int | None]:
    """Return `numbers` keyed by each string that pandas produces for an integer or a float."""
    indices_by_text: dict[str, int | None] = {}
    for number, index in numbers.items():
        texts = [str(int(number)), f"{int(number)}.0"] if number % 1 == 0 else [repr(number)]
        indices_by_text |= dict.fromkeys(texts, index)
    return indices_by_text
