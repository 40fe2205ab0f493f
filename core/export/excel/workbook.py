"""Exports the model as an Excel workbook whose formulas predict on pasted rows."""

import io
import re
from datetime import datetime
from typing import Any

import numpy as np
import xlsxwriter
from xlsxwriter.utility import quote_sheetname, xl_col_to_name

from core.errors import UserError
from core.export.column_format import is_percentage
from core.export.context import COMMON_WHITESPACE, ExportContext, is_categorical_source
from core.export.excel.formulas import ROW_PLACEHOLDER, THRESHOLD_NAME, ExcelDialect
from core.export.formulas.dialect import FormulaStage
from core.export.formulas.model import ModelFormulas
from core.export.verification_data import CellValue, compute_features, make_synthetic_rows
from core.formatting import format_count
from core.i18n import _, pgettext
from core.io.table import ColumnType
from core.io.writers.xlsx import MAX_SHEET_COLUMNS
from core.preprocessing.expressions import SourceColumn
from core.preprocessing.transforms import FeatureTransform
from core.progress import NULL_PROGRESS, Progress

MAX_FORMULA_ROWS = 2000
_MIN_FORMULA_ROWS = 50
_MAX_FORMULA_CHARACTERS = 20_000_000
"""The total length of all formulas. A larger model gets fewer formula rows."""
_EXAMPLE_ROW_COUNT = 3
_MAX_INPUT_COLUMNS = 2000
_TEXT_COLOR = "#1c2430"
_ACCENT_COLOR = "#2458d3"
_FILL_COLOR = "#eef2f8"
_MUTED_COLOR = "#5b6675"
_ALERT_COLOR = "#b34700"


def build_workbook_bytes(
    context: ExportContext,
    progress: Progress = NULL_PROGRESS,
    max_row_count: int = MAX_FORMULA_ROWS,
) -> bytes:
    """Return the .xlsx file of the model, with at most `max_row_count` rows of formulas."""
    stream = io.BytesIO()
    workbook = xlsxwriter.Workbook(stream, {"in_memory": True})
    _WorkbookWriter(workbook, context, max_row_count).write_sheets(progress)
    workbook.close()
    return stream.getvalue()


class _WorkbookWriter:
    """Writes the sheets. Row n of the formula sheet computes row n of the prediction sheet.

    The two refer to each other by ROW(), so cutting, sorting or deleting rows breaks no reference.
    """

    def __init__(self, workbook: Any, context: ExportContext, max_row_count: int) -> None:
        self._workbook, self._context, self._predictor = workbook, context, context.predictor
        names = (
            *(pgettext("sheet", "Predictions"), pgettext("sheet", "Read me")),
            *(pgettext("sheet", "Workings"), pgettext("sheet", "Lists")),
        )
        self._prediction_sheet, self._readme_sheet, self._formula_sheet, self._lookup_sheet = map(
            workbook.add_worksheet, names
        )
        self._first_input_column = len(self._predictor.classes) + 2
        """The index of the first input column, after the results and a spacer column."""
        self._paragraphs = self._build_introduction()
        self._first_source_row = len(self._paragraphs) + 6
        start, end = map(
            xl_col_to_name,
            (self._first_input_column, self._first_input_column + _MAX_INPUT_COLUMNS),
        )
        self._input_range = f"{_quote_sheet_name(self._prediction_sheet)}!${start}:${end}"
        self._header_range = f"{_quote_sheet_name(self._prediction_sheet)}!${start}$1:${end}$1"
        cells = {
            name: f"INDEX({self._input_range},ROW(),"
            f"{_quote_sheet_name(self._readme_sheet)}!$C${row})"
            for row, name in enumerate(context.sources, self._first_source_row + 1)
        }
        self._dialect = ExcelDialect(cells, self._lookup_sheet.name)
        model_formulas = ModelFormulas(context, self._dialect)
        self._unreadable_column = model_formulas.unreadable_column
        results = model_formulas.results.items()
        self._results = {name: self._define_result(name, formula) for name, formula in results}
        lookup_ranges = self._dialect.lookup_ranges
        intermediate_columns = self._dialect.intermediate_columns
        if (
            max(
                len(intermediate_columns),
                lookup_ranges[-1].first_column + 2 if lookup_ranges else 0,
            )
            > MAX_SHEET_COLUMNS
        ):
            raise UserError(_("This model needs more columns than an Excel sheet has."))
        budget_row_count = _MAX_FORMULA_CHARACTERS // sum(
            len(column.formula) + 40 for column in intermediate_columns
        )
        self._row_count = min(
            max_row_count, max(budget_row_count // _MIN_FORMULA_ROWS, 1) * _MIN_FORMULA_ROWS
        )

    def _define_result(self, name: str, formula: str) -> str:
        dialect = self._dialect
        if name == "prediction" and (column := self._unreadable_column):
            message = dialect.write_string(_("Cannot read “{column}”"))
            error_text = f'SUBSTITUTE({message},"{{column}}",{column})'
            formula = dialect.write_case([(dialect.is_not_null(column), error_text)], formula)
        letter = re.sub(r"\W", "", dialect.define_column(FormulaStage.COSTS, name, formula))
        return f"INDEX({_quote_sheet_name(self._formula_sheet)}!${letter}:${letter},ROW())"

    def _add_format(self, **properties: object) -> Any:
        return self._workbook.add_format({"font_color": _TEXT_COLOR, "valign": "top", **properties})

    def write_sheets(self, progress: Progress) -> None:
        """Write the prediction, readme, lookup and formula sheets."""
        self._heading_format = self._add_format(bold=True, bottom=1, bg_color=_FILL_COLOR)
        self._write_prediction_sheet()
        self._write_readme_sheet()
        self._write_lookup_sheet()
        self._write_formula_sheet(progress)

    def _guard_formula(self, formula: str, has_error_text: bool) -> str:
        """Return `formula`, guarded against an empty row, an absent column and absent formula rows.

        With `has_error_text`, the last two give a message instead of the empty string.
        """
        first_row = self._first_source_row + 1
        last_row = self._first_source_row + len(self._context.sources)
        position_range = f"{_quote_sheet_name(self._readme_sheet)}!$C${first_row}:$C${last_row}"
        messages_by_condition = {
            f"COUNTA(INDEX({self._input_range},ROW(),0))=0": "",
            f"COUNT({position_range})<ROWS({position_range})": _("A column is missing"),
            f"ISBLANK(INDEX({_quote_sheet_name(self._formula_sheet)}!$A:$A,ROW()))": _(
                "Extend “Workings” too"
            ),
        }
        cases = [
            (condition, self._dialect.write_string(message if has_error_text else ""))
            for condition, message in messages_by_condition.items()
        ]
        return self._dialect.write_case(cases, formula)

    def _write_prediction_sheet(self) -> None:
        sheet = self._prediction_sheet
        classes = self._predictor.classes
        decision_rule = self._predictor.decision_rule
        examples = make_synthetic_rows(self._context, _EXAMPLE_ROW_COUNT)
        probabilities = self._predictor.model.predict_proba(
            compute_features(self._context, examples, _EXAMPLE_ROW_COUNT)
        )
        predicted_labels = [classes[index] for index in decision_rule.predict(probabilities)]
        for column, (name, formula) in enumerate(self._results.items()):
            cached_values = probabilities[:, column - 1].tolist() if column else predicted_labels
            format_properties = {"align": "right", "num_format": "0.0%"} if column else {}
            cell_format = self._add_format(bg_color=_FILL_COLOR, **format_properties)
            guarded_formula = self._guard_formula(formula, not column)
            sheet.set_column(column, column, min(max(len(name) + 2, 9), 24) if column else 21)
            heading_format = self._add_format(
                bold=True, font_color="white", bg_color=_ACCENT_COLOR, **format_properties
            )
            sheet.write_string(0, column, name, heading_format)
            for row in range(self._row_count):
                sheet.write_formula(
                    row + 1,
                    column,
                    guarded_formula,
                    cell_format,
                    _get_cached_value(cached_values, row),
                )
        end_message = _("The formulas end here. “Read me” says how to add more rows.")
        sheet.write_string(
            self._row_count + 1,
            0,
            end_message,
            self._add_format(bold=True, font_color=_ALERT_COLOR),
        )
        sheet.set_column(self._first_input_column - 1, self._first_input_column - 1, 1)
        for column, (name, source) in enumerate(
            self._context.sources.items(), self._first_input_column
        ):
            self._write_example(column, source, examples[name])
        sheet.freeze_panes(1, self._first_input_column if len(classes) <= 5 else 1)
        sheet.set_selection(0, self._first_input_column, 0, self._first_input_column)
        prompt = _("Paste your table here, with its row of column names.")
        sheet.data_validation(
            0,
            self._first_input_column,
            0,
            self._first_input_column,
            {"validate": "any", "input_message": prompt},
        )
        if decision_rule.threshold is not None:
            probability_cell = f"${xl_col_to_name(decision_rule.positive_class + 1)}2"
            rule = f"=AND(ISNUMBER({probability_cell}),{probability_cell}>={THRESHOLD_NAME})"
            cell_format = self._workbook.add_format({"bold": True, "font_color": _ALERT_COLOR})
            sheet.conditional_format(
                1,
                0,
                self._row_count,
                0,
                {"type": "formula", "criteria": rule, "format": cell_format},
            )

    def _write_example(
        self, column_index: int, source: SourceColumn, cells: list[CellValue]
    ) -> None:
        sheet, is_date = self._prediction_sheet, source.parse_spec.column_type is ColumnType.DATE
        number_format = (
            "yyyy-mm-dd" if is_date else "0.0%" if is_percentage(source.parse_spec) else "General"
        )
        max_length = max(len(text) for text in [source.name, *cells] if isinstance(text, str))
        cell_format = self._add_format(num_format=number_format, align="left")
        sheet.set_column(column_index, column_index, min(max(max_length + 2, 10), 30), cell_format)
        sheet.write_string(0, column_index, source.name, self._heading_format)
        for row, cell in enumerate(cells, 1):
            if not isinstance(cell, str):
                sheet.write_number(row, column_index, cell or 0, cell_format)
            elif is_percentage(source.parse_spec):
                sheet.write_number(
                    row, column_index, float(cell[:-1].replace(",", ".")) / 100, cell_format
                )
            elif is_date:
                sheet.write_datetime(row, column_index, datetime.fromisoformat(cell), cell_format)
            else:
                sheet.write_string(row, column_index, cell, cell_format)

    def _build_introduction(self) -> list[str]:
        paste_instructions = _(
            "Copy a table with its row of column names, and paste it at cell {cell} of"
            " “Predictions”, over the three made-up rows. Its columns may be in any order, and"
            " there may be others."
        )
        extend_instructions = _(
            "To score more rows than there are formulas for, copy a row of formulas further down,"
            " both on “Predictions” and on “Workings”. There are no macros."
        )
        return [
            paste_instructions.format(cell=f"{xl_col_to_name(self._first_input_column)}1"),
            extend_instructions,
            *self._context.describe_model(is_threshold_editable=True),
            *self._context.describe_limitations(),
        ]

    def _write_readme_sheet(self) -> None:
        sheet, threshold = self._readme_sheet, self._predictor.decision_rule.threshold
        wrapped_format, bold_format = self._add_format(text_wrap=True), self._add_format(bold=True)
        sheet.hide_gridlines(2)
        for column, width in enumerate((30, 70, 18)):
            sheet.set_column(column, column, width)
        sheet.write_string(
            0, 0, self._context.get_title(), self._add_format(bold=True, font_size=15)
        )
        sheet.set_row(0, 30)
        for row, paragraph in enumerate(self._paragraphs, 1):
            sheet.merge_range(row, 0, row, 2, "", wrapped_format)
            sheet.write_string(row, 0, paragraph, wrapped_format)
            sheet.set_row(row, 15 * np.ceil(len(paragraph.encode()) / 115) + 6)
        row = len(self._paragraphs) + 2
        sheet.write_string(row, 0, _("Rows with formulas"), bold_format)
        sheet.write_string(row, 1, format_count(self._row_count))
        if threshold is not None:
            sheet.write_string(row + 1, 0, _("Threshold (you may change it)"), bold_format)
            threshold_format = self._add_format(
                align="left", font_color=_ACCENT_COLOR, bg_color=_FILL_COLOR, num_format="0.0###%"
            )
            sheet.write_number(row + 1, 1, threshold, threshold_format)
            validation_options = {
                "validate": "decimal",
                "criteria": "between",
                "minimum": 0,
                "maximum": 1,
            }
            sheet.data_validation(row + 1, 1, row + 1, 1, validation_options)
            self._workbook.define_name(THRESHOLD_NAME, f"={_quote_sheet_name(sheet)}!$B${row + 2}")
        titles = (_("Column needed"), _("What it holds"), _("Pasted as column"))
        sheet.write_row(self._first_source_row - 1, 0, titles, self._heading_format)
        left_format = self._add_format(align="left")
        missing_text = self._dialect.write_string(_("missing"))
        for index, source in enumerate(self._context.sources.values()):
            row = self._first_source_row + index
            sheet.set_row(row, 15 * np.ceil(len(self._describe_source(source).encode()) / 68))
            sheet.write_string(row, 0, source.name, self._add_format())
            sheet.write_string(
                row,
                1,
                self._describe_source(source),
                self._add_format(font_color=_MUTED_COLOR, text_wrap=True),
            )
            header = self._dialect.normalize_spaces(self._header_range, COMMON_WHITESPACE)
            is_match = f"EXACT(LOWER({header}),LOWER(TRIM(A{row + 1})))"
            # MAX over positions from the right selects the first of two columns with one name.
            from_right = f"SUMPRODUCT(MAX({is_match}*(20000-COLUMN({self._header_range}))))"
            position = f"20001-{from_right}-COLUMN(INDEX({self._header_range},1,1))"
            sheet.write_formula(
                row, 2, f"=IF({from_right}=0,{missing_text},{position})", left_format, index + 1
            )

    def _describe_source(self, source: SourceColumn) -> str:
        if source.parse_spec.column_type is ColumnType.DATE:
            return _("A date")
        if source.parse_spec.clock_unit:
            return _("A time or a duration, such as 1:30:00")
        if not is_categorical_source(source):
            return (
                _("A percentage, such as 15%")
                if is_percentage(source.parse_spec)
                else _("A number")
            )
        features = self._context.used_features.values()
        value_features = (
            feature
            for feature in features
            if source in feature.sources and feature.transform is FeatureTransform.VALUE
        )
        labels = [label[:60] for feature in value_features for label in feature.labels]
        return _(", ").join([*labels[:8], *["…"][: len(labels) > 8]]) or _("Any text")

    def _write_lookup_sheet(self) -> None:
        sheet = self._lookup_sheet
        for lookup_range in self._dialect.lookup_ranges:
            pairs = zip(lookup_range.titles, lookup_range.columns, strict=True)
            for column, (title, values) in enumerate(pairs, lookup_range.first_column):
                sheet.set_column(column, column, 22)
                sheet.write_string(0, column, title, self._heading_format)
                for row, value in enumerate(values, 1):
                    write = sheet.write_string if isinstance(value, str) else sheet.write_number
                    write(row, column, value)
            sheet.set_column(column + 1, column + 1, 2)
        sheet.freeze_panes(1, 0)

    def _write_formula_sheet(self, progress: Progress) -> None:
        sheet, intermediate_columns = self._formula_sheet, self._dialect.intermediate_columns
        heading_format = self._add_format(bold=True, bottom=1, bg_color=_FILL_COLOR, text_wrap=True)
        sheet.set_column(0, len(intermediate_columns) - 1, 18, self._add_format(align="left"))
        sheet.set_row(0, 32)
        sheet.freeze_panes(1, 0)
        for column, intermediate in enumerate(intermediate_columns):
            sheet.write_string(0, column, intermediate.name, heading_format)
        for row in progress.track_items(range(1, self._row_count + 1)):
            for column, intermediate in enumerate(intermediate_columns):
                sheet.write_formula(
                    row,
                    column,
                    intermediate.formula.replace(ROW_PLACEHOLDER, str(row + 1)),
                    None,
                    "",
                )


def _quote_sheet_name(sheet: Any) -> str:
    return str(quote_sheetname(sheet.name))


def _get_cached_value(values: list[Any], row_index: int) -> Any:
    """Return the value displayed before recalculation, as in Excel's Protected View."""
    return values[row_index] if row_index < len(values) else ""
