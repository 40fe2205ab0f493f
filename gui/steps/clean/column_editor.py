"""The editor of one column: its distribution and its cleaning options."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from PySide6.QtWidgets import QLineEdit, QWidget

from core import formatting
from core.data_checks.data_review import DataReview
from core.errors import UserError
from core.i18n import _
from core.io.table import Column, ColumnType, format_iso_date
from core.io.table_summary import format_row_count, get_column_type_label
from core.io.user_input import parse_user_date, parse_user_number, parse_user_numbers
from core.preprocessing import column_steps as steps
from core.preprocessing.features import CategoricalEncoding, ImputationStrategy
from core.preprocessing.recipe import CleaningStep, Recipe, RecipeEdit
from core.preprocessing.recipe_edits import CompositeEdit, RemoveStep, SetTargetAlias
from core.preprocessing.row_filters import DropMissingRows, KeepRange
from core.preprocessing.target_steps import BinTarget
from core.preprocessing.transforms import DATE_PARTS
from gui.steps.clean.category_editor import CategoryEditor
from gui.steps.clean.distribution_chart import DistributionChart
from gui.widgets.controls import CheckBox, ComboBox
from gui.widgets.labels import Label
from gui.widgets.layout import STRETCH, make_column, make_divider, make_field, make_row, wrap_layout
from gui.widgets.notices import Notice

StepT = TypeVar("StepT", bound=CleaningStep)
_DROP_ROWS_OPTION = "drop"
_CONTROL_WIDTH = 168


class ColumnEditor(QWidget):
    """Displays one column, and passes edits to `apply_edit` with their undo description."""

    def __init__(
        self,
        apply_edit: Callable[[RecipeEdit, str], None],
        set_column_type: Callable[[str, ColumnType], None],
    ) -> None:
        super().__init__()
        self._apply_edit = apply_edit
        self._column: Column
        self._recipe = Recipe("")
        self._fields: dict[QWidget, QWidget] = {}
        self.chart = DistributionChart()
        self.summary_label = Label(role="small", color_role="muted", wrap=True)
        self.notice = Notice(is_stacked=True)
        self.category_editor = CategoryEditor(apply_edit)
        self._fields[self.category_editor] = self.category_editor
        self.type_combo = self._add_combo_box(
            _("Kind"), lambda column_type: set_column_type(self._column.name, column_type)
        )
        self.type_combo.set_options(
            [(column_type, get_column_type_label(column_type)) for column_type in ColumnType]
        )
        self.target_name_edit = self._add_line_edit(_("Call it"), self._rename_target)
        self.bin_edges_edit = self._add_line_edit(
            _("Cut into bands at"), self._set_bin_edges, _("such as 50; 100")
        )
        self.imputation_combo = self._add_combo_box(_("Blanks"), self._set_imputation)
        self.fill_value_edit = self._add_line_edit(
            _("Fill with"), partial(self._set_imputation, ImputationStrategy.CONSTANT)
        )
        self.indicator_checkbox = CheckBox(_("Add an “is blank” column"))
        self.indicator_checkbox.clicked.connect(self._set_missing_indicator)
        self._fields[self.indicator_checkbox] = self.indicator_checkbox
        self.missing_codes_edit = self._add_line_edit(
            _("Treat as blank"), self._set_missing_codes, _("such as 999; -1")
        )
        self.clip_combo = self._add_combo_box(_("Cap extremes"), self._set_clip_quantile)
        self.min_frequency_combo = self._add_combo_box(
            _("Pool rare answers"), self._set_min_frequency
        )
        self.encoding_combo = self._add_combo_box(_("Encoding"), self._set_encoding)
        self.date_part_checkboxes = [
            CheckBox(_("Year")),
            CheckBox(_("Month")),
            CheckBox(_("Weekday")),
        ]
        for checkbox in self.date_part_checkboxes:
            checkbox.clicked.connect(self._set_date_parts)
        self._date_parts_row = wrap_layout(
            make_row(Label(_("Parts to use")), STRETCH, *self.date_part_checkboxes)
        )
        self._fields[self._date_parts_row] = self._date_parts_row
        self.end_date_combo = self._add_combo_box(
            _("Add the days until"), self._set_end_date_column
        )
        self.min_value_edit = self._add_line_edit(
            _("Keep rows from"), self._set_value_range, _("the lowest")
        )
        self.max_value_edit = self._add_line_edit(
            _("Keep rows up to"), self._set_value_range, _("the highest")
        )
        self.setLayout(
            make_column(
                self.chart,
                self.summary_label,
                make_divider(),
                self.notice,
                *self._fields.values(),
                spacing=6,
            )
        )

    def _add_combo_box(self, caption: str, on_selected: Callable[[Any], None]) -> ComboBox:
        combo_box = ComboBox(caption)
        combo_box.value_selected.connect(on_selected)
        self._add_field(caption, combo_box)
        return combo_box

    def _add_line_edit(
        self, caption: str, on_edited: Callable[[str], None], placeholder: str = ""
    ) -> QLineEdit:
        line_edit = QLineEdit(placeholderText=placeholder)

        def on_editing_finished() -> None:
            if line_edit.isModified():
                try:
                    on_edited(line_edit.text().strip())
                except UserError as error:
                    self.notice.show_error(error)
                else:
                    line_edit.setModified(False)
                    self.notice.set_message("")

        line_edit.editingFinished.connect(on_editing_finished)
        self._add_field(caption, line_edit)
        return line_edit

    def _add_field(self, caption: str, control: QWidget) -> None:
        control.setFixedWidth(_CONTROL_WIDTH)
        self._fields[control] = make_field(caption, control)

    def _set_text_if_unmodified(self, line_edit: QLineEdit, text: str) -> None:
        """Set `text` unless the user is editing: an earlier edit's review may finish during
        typing.
        """
        if not line_edit.isModified():
            line_edit.setText(text)

    def set_column(self, review: DataReview, name: str) -> None:
        """Display the column `name` of `review`, with only the fields that apply to it."""
        if name != self.chart.accessibleName():
            self.notice.set_message("")
            for line_edit in self.findChildren(QLineEdit):
                line_edit.clear()
        self._column = column = review.table[name]
        self._recipe = recipe = review.recipe or Recipe("")
        distribution = review.distributions[name]
        self.chart.set_column(review, column)
        self.summary_label.setText(review.describe_column(name))
        self.type_combo.set_value(column.column_type)
        visible_controls: list[QWidget] = [self.type_combo]
        if name == recipe.target_name:
            visible_controls += self._update_target_fields()
        elif review.recipe:
            visible_controls += (
                self._update_feature_fields(review) if name not in recipe.excluded_columns else []
            )
            visible_controls += [] if column.labels else self._update_range_fields()
        if review.recipe and distribution.category_counts:
            self.category_editor.set_categories(
                name, distribution.category_counts, name == recipe.target_name
            )
            visible_controls.append(self.category_editor)
        for control, field in self._fields.items():
            field.setVisible(control in visible_controls)

    def _update_target_fields(self) -> list[QWidget]:
        """Update the fields of the target column, and return those to show."""
        self._set_text_if_unmodified(
            self.target_name_edit, self._recipe.target_alias or self._column.name
        )
        bin_step = self._find_step(BinTarget)
        self._set_text_if_unmodified(
            self.bin_edges_edit,
            "; ".join(map(formatting.format_ungrouped, bin_step.bin_edges if bin_step else ())),
        )
        return (
            [self.target_name_edit, self.bin_edges_edit]
            if self._column.column_type is ColumnType.NUMBER
            else [self.target_name_edit]
        )

    def _update_range_fields(self) -> list[QWidget]:
        """Update the value range fields, and return them."""
        range_step = self._find_step(KeepRange) or KeepRange(self._column.name)
        format_bound = (
            format_iso_date
            if self._column.column_type is ColumnType.DATE
            else formatting.format_ungrouped
        )
        for line_edit, bound in (
            (self.min_value_edit, range_step.low),
            (self.max_value_edit, range_step.high),
        ):
            self._set_text_if_unmodified(line_edit, "" if bound is None else format_bound(bound))
        return [self.min_value_edit, self.max_value_edit]

    def _update_feature_fields(self, review: DataReview) -> list[QWidget]:
        """Update the fields of a feature column, and return those to show."""
        column, impute_step = self._column, self._find_step(steps.ImputeMissing)
        strategy_options: list[tuple[Any, str]] = [
            (ImputationStrategy.NONE, _("Leave to the model"))
        ]
        if column.column_type is ColumnType.NUMBER:
            strategy_options += [
                (ImputationStrategy.MEDIAN, _("The median")),
                (ImputationStrategy.MEAN, _("The mean")),
            ]
        if column.column_type is not ColumnType.DATE:
            strategy_options += [
                (ImputationStrategy.MOST_FREQUENT, _("The commonest")),
                (ImputationStrategy.CONSTANT, _("A fixed value")),
            ]
        strategy = (
            _DROP_ROWS_OPTION
            if self._find_step(DropMissingRows)
            else impute_step.strategy
            if impute_step
            else ImputationStrategy.NONE
        )
        self.imputation_combo.set_options(
            [*strategy_options, (_DROP_ROWS_OPTION, _("Drop these rows"))], strategy
        )
        self.indicator_checkbox.setChecked(self._find_step(steps.AddMissingIndicator) is not None)
        fill_value = (
            impute_step.fill_value
            if impute_step and strategy is ImputationStrategy.CONSTANT
            else ""
        )
        self._set_text_if_unmodified(
            self.fill_value_edit,
            fill_value if isinstance(fill_value, str) else formatting.format_ungrouped(fill_value),
        )
        visible_controls: list[QWidget] = (
            [self.fill_value_edit] if strategy is ImputationStrategy.CONSTANT else []
        )
        if (
            review.distributions[column.name].missing_counts.any()
            or strategy is not ImputationStrategy.NONE
            or self.indicator_checkbox.isChecked()
        ):
            visible_controls += [self.imputation_combo, self.indicator_checkbox]
        if column.column_type is ColumnType.NUMBER:
            return visible_controls + self._update_numeric_fields()
        return visible_controls + (
            self._update_date_fields(review)
            if column.column_type is ColumnType.DATE
            else self._update_category_fields()
        )

    def _update_numeric_fields(self) -> list[QWidget]:
        missing_codes = [
            value for step in self._find_steps(steps.TreatAsMissing) for value in step.values
        ]
        self._set_text_if_unmodified(
            self.missing_codes_edit,
            "; ".join(formatting.format_ungrouped(float(code)) for code in missing_codes),
        )
        clip_template = _("{share} at each end")
        clip_options = [
            (quantile, clip_template.format(share=formatting.format_percent(quantile)))
            for quantile in (0.001, 0.01, 0.05)
        ]
        clip_step = self._find_step(steps.ClipOutliers)
        self.clip_combo.set_options(
            [(None, _("No")), *clip_options], clip_step and clip_step.quantile
        )
        return [self.missing_codes_edit, self.clip_combo]

    def _update_category_fields(self) -> list[QWidget]:
        frequency_options = [
            (row_count, _("Under {rows}").format(rows=format_row_count(row_count)))
            for row_count in (5, 10, 30, 100)
        ]
        grouping_step, encoding_step = (
            self._find_step(steps.GroupInfrequent),
            self._find_step(steps.SetEncoding),
        )
        self.min_frequency_combo.set_options(
            [(None, _("No")), *frequency_options], grouping_step and grouping_step.min_frequency
        )
        is_ordered = self._find_step(steps.SetCategoryOrder) is not None
        self.encoding_combo.set_options(
            [
                (None, _("As ordered") if is_ordered else _("Automatic")),
                (CategoricalEncoding.ORDINAL, _("By order (ordinal)")),
                (CategoricalEncoding.ONE_HOT, _("A column each (one-hot)")),
                (
                    CategoricalEncoding.TARGET,
                    _("By outcome rate (target)"),
                    _("Cross-fitted inside each fold."),
                ),
            ],
            encoding_step and encoding_step.encoding,
        )
        return [self.min_frequency_combo, self.encoding_combo]

    def _update_date_fields(self, review: DataReview) -> list[QWidget]:
        name = self._column.name
        for checkbox, part in zip(self.date_part_checkboxes, DATE_PARTS, strict=True):
            checkbox.setChecked(part in review.date_parts[name])
        ineligible_names = (name, self._recipe.target_name, *self._recipe.excluded_columns)
        end_column_options = [
            (column_name, column_name)
            for column_name in review.date_parts
            if column_name not in ineligible_names
        ]
        days_step = self._find_step(steps.AddDaysBetween)
        self.end_date_combo.set_options(
            [(None, _("No")), *end_column_options], days_step and days_step.end_column
        )
        return (
            [self._date_parts_row, self.end_date_combo]
            if end_column_options
            else [self._date_parts_row]
        )

    def _find_steps(self, step_type: type[StepT]) -> list[StepT]:
        """Return the recipe's steps of `step_type` whose first column is the current column."""
        column_steps = (
            step for step in self._recipe.steps if step.columns[:1] == (self._column.name,)
        )
        return [step for step in column_steps if isinstance(step, step_type)]

    def _find_step(self, step_type: type[StepT]) -> StepT | None:
        return next(iter(self._find_steps(step_type)), None)

    def _replace_steps(
        self, step_types: tuple[type[CleaningStep], ...], step: CleaningStep | None
    ) -> None:
        """Remove this column's steps of `step_types`, and add `step` unless it is None."""
        edits = [
            RemoveStep(old_step)
            for step_type in step_types
            for old_step in self._find_steps(step_type)
        ]
        description = _("Clean “{column}”").format(column=self._column.name)
        self._apply_edit(CompositeEdit((*edits, step) if step else tuple(edits)), description)

    def _set_clip_quantile(self, fraction: float | None) -> None:
        step = None if fraction is None else steps.ClipOutliers(self._column.name, fraction)
        self._replace_steps((steps.ClipOutliers,), step)

    def _set_min_frequency(self, min_count: int | None) -> None:
        step = None if min_count is None else steps.GroupInfrequent(self._column.name, min_count)
        self._replace_steps((steps.GroupInfrequent,), step)

    def _set_encoding(self, encoding: CategoricalEncoding | None) -> None:
        step = None if encoding is None else steps.SetEncoding(self._column.name, encoding)
        self._replace_steps((steps.SetEncoding,), step)

    def _set_imputation(self, strategy: Any, text: str = "") -> None:
        name = self._column.name
        step: CleaningStep | None = None
        if strategy == _DROP_ROWS_OPTION:
            step = DropMissingRows(name)
        elif strategy is ImputationStrategy.CONSTANT:
            is_numeric = self._column.column_type is ColumnType.NUMBER
            step = steps.ImputeMissing(
                name,
                strategy,
                self._parse_value(text or "0") if is_numeric else text or _("Unknown"),
            )
        elif strategy is not ImputationStrategy.NONE:
            step = steps.ImputeMissing(name, strategy)
        self._replace_steps((steps.ImputeMissing, DropMissingRows), step)

    def _set_missing_indicator(self) -> None:
        step = steps.AddMissingIndicator(self._column.name)
        self._replace_steps(
            (steps.AddMissingIndicator,), step if self.indicator_checkbox.isChecked() else None
        )

    def _set_missing_codes(self, text: str) -> None:
        values = parse_user_numbers(text, self._column.parse_spec.clock_unit)
        step = steps.TreatAsMissing(self._column.name, values) if values else None
        self._replace_steps((steps.TreatAsMissing,), step)

    def _set_date_parts(self) -> None:
        part_checkboxes = zip(DATE_PARTS, self.date_part_checkboxes, strict=True)
        parts = tuple(part for part, checkbox in part_checkboxes if checkbox.isChecked())
        self._replace_steps(
            (steps.ExtractDateParts,), steps.ExtractDateParts(self._column.name, parts)
        )

    def _set_end_date_column(self, end_column: str | None) -> None:
        step = None if end_column is None else steps.AddDaysBetween(self._column.name, end_column)
        self._replace_steps((steps.AddDaysBetween,), step)

    def _parse_value(self, text: str) -> float:
        parse_spec = self._column.parse_spec
        return (
            parse_user_date(text)
            if parse_spec.column_type is ColumnType.DATE
            else parse_user_number(text, parse_spec.clock_unit)
        )

    def _set_value_range(self, _text: str) -> None:
        low, high = (
            self._parse_value(line_edit.text()) if line_edit.text().strip() else None
            for line_edit in (self.min_value_edit, self.max_value_edit)
        )
        is_unbounded = low is None and high is None
        self._replace_steps(
            (KeepRange,), None if is_unbounded else KeepRange(self._column.name, low, high)
        )

    def _set_bin_edges(self, text: str) -> None:
        bin_edges = parse_user_numbers(text, self._column.parse_spec.clock_unit)
        self._replace_steps(
            (BinTarget,), BinTarget.from_edges(self._column.name, bin_edges) if bin_edges else None
        )

    def _rename_target(self, text: str) -> None:
        self._apply_edit(SetTargetAlias(text), _("Rename the outcome"))
