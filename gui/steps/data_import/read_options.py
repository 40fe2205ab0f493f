"""The reader's findings and detected options, with a control to override each option."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from core.findings import Finding
from core.i18n import _
from core.io.column_names import format_name_list, parse_name_list
from core.io.options import FIXED_WIDTH, HTML_CELLS, ReadOptions, ReadOptionsOverride
from core.io.sample_registry import get_sample_dataset
from core.io.table import ColumnType, Table
from core.io.table_summary import get_encoding_labels, has_numeric_dates
from gui.steps.clean.finding_list import PagedFindingList
from gui.widgets.controls import CheckBox, ComboBox, NumberField
from gui.widgets.labels import Label
from gui.widgets.layout import STRETCH, Card, make_column, make_field, wrap_layout
from gui.widgets.notices import NoticeActions

_COMBO_WIDTH = 168


class ReadOptionsPanel:
    """Adds the findings and option controls to `card`. An edit calls `reload_table`."""

    def __init__(self, card: Card, reload_table: Callable[[ReadOptions], None]) -> None:
        self._reload_table = reload_table
        self._options = ReadOptions()
        self._table: Table | None = None
        card.add_heading(_("What was found"))
        self._description_label = Label(color_role="muted", wrap=True)
        self.finding_list = PagedFindingList(self._get_actions)
        card.add_items(self._description_label, self.finding_list)
        self._heading = card.add_heading(_("How it was read"))
        self.sheet, self.separator = ComboBox(_("Sheet")), ComboBox(_("Separator"))
        self.encoding = ComboBox(_("Encoding"))
        self.decimal = ComboBox(_("Numbers"), [(".", "1,234.5"), (",", "1.234,5")])
        self.day_first = ComboBox(_("Dates"), [(True, _("Day first")), (False, _("Month first"))])
        self.skip_above = NumberField(_("Rows skipped above"), maximum=10**7)
        self.skip_below = NumberField(_("Rows skipped below"), maximum=10**7)
        self.header = CheckBox(_("The first row holds the names"))
        self.header_rows = NumberField(_("Header rows"), minimum=1, maximum=10)
        self.skip_under_header = NumberField(_("Rows skipped under the header"), maximum=99)
        self.keep_totals = CheckBox(_("Read totals and averages as data"))
        self.skip_hidden = CheckBox(_("Skip hidden rows"))
        self._fields: dict[QWidget, QWidget] = {}
        for combo_box in (self.sheet, self.separator, self.encoding, self.decimal, self.day_first):
            combo_box.setFixedWidth(_COMBO_WIDTH)
            self._fields[combo_box] = make_field(combo_box.accessibleName(), combo_box)
        for number_field in (
            self.skip_above,
            self.header_rows,
            self.skip_under_header,
            self.skip_below,
        ):
            self._fields[number_field] = make_field(number_field.accessibleName(), number_field)
        for checkbox in (self.keep_totals, self.skip_hidden, self.header):
            self._fields[checkbox] = checkbox
        self._connect_controls()
        caption = _("Name the columns, in order")
        self.names_edit = QLineEdit(placeholderText=_("such as age, job, income"), maxLength=10**6)
        self.names_edit.setAccessibleName(caption)
        self.names_edit.editingFinished.connect(self._on_names_edited)
        self._fields[self.names_edit] = wrap_layout(
            make_column(Label(caption), self.names_edit, spacing=4)
        )
        card.add_items(*self._fields.values(), STRETCH)

    def _connect_controls(self) -> None:
        reload_table = self._reload_table
        # The options of one sheet do not apply to another.
        self.sheet.value_selected.connect(lambda name: reload_table(ReadOptions(sheet=name)))
        self.separator.value_selected.connect(
            lambda value: reload_table(replace(self._options, separator=value))
        )
        self.encoding.value_selected.connect(
            lambda value: reload_table(replace(self._options, encoding=value))
        )
        self.decimal.value_selected.connect(
            lambda value: reload_table(replace(self._options, decimal=value))
        )
        self.day_first.value_selected.connect(
            lambda value: reload_table(replace(self._options, day_first=value))
        )
        self.skip_above.value_edited.connect(
            lambda row_count: reload_table(replace(self._options, skip_above=int(row_count)))
        )
        self.header_rows.value_edited.connect(
            lambda row_count: reload_table(replace(self._options, header_rows=int(row_count)))
        )
        self.skip_under_header.value_edited.connect(
            lambda row_count: reload_table(replace(self._options, skip_under_header=int(row_count)))
        )
        self.skip_below.value_edited.connect(
            lambda row_count: reload_table(replace(self._options, skip_below=int(row_count)))
        )
        self.keep_totals.clicked.connect(
            lambda: reload_table(replace(self._options, keep_totals=self.keep_totals.isChecked()))
        )
        self.skip_hidden.clicked.connect(
            lambda: reload_table(replace(self._options, skip_hidden=self.skip_hidden.isChecked()))
        )
        self.header.clicked.connect(
            lambda: reload_table(replace(self._options, header=self.header.isChecked()))
        )

    def set_table(self, table: Table) -> None:
        """Display the findings and layout of `table`, with only the controls that apply to it."""
        self._options, layout = table.options, table.layout
        if table.sample_key:
            self._description_label.setText(
                f"{get_sample_dataset(table.sample_key).description}\n\n{get_sample_dataset(table.sample_key).attribution}"
            )
        else:
            self._description_label.setText(
                _("Nothing unusual. Every row and column was read as it stands.")
            )
        self._description_label.setVisible(bool(table.sample_key) or not table.findings)
        self.finding_list.set_findings(table.findings)

        self.sheet.set_options([(name, name) for name in layout.sheets], layout.sheet)
        separators = {
            ",": _("Comma"),
            ";": _("Semicolon"),
            "\t": _("Tab"),
            "|": _("Bar"),
            " ": _("Space"),
            ":": _("Colon"),
            FIXED_WIDTH: _("Fixed width"),
        }
        separators.setdefault(layout.separator or ",", layout.separator or "")
        self.separator.set_options(separators.items(), layout.separator)
        encodings = get_encoding_labels()
        encodings.setdefault(layout.encoding or "utf-8", layout.encoding or "")
        self.encoding.set_options(encodings.items(), layout.encoding)
        self.decimal.set_value(layout.decimal or _get_decimal_separator(table))
        date_columns = [column for column in table.columns if has_numeric_dates(column)]
        self.day_first.set_value(all(column.parse_spec.day_first for column in date_columns))
        self.skip_above.set_value(layout.skip_above)
        self.skip_below.set_value(layout.skip_below)
        self.header_rows.set_value(layout.header_rows)
        self.skip_under_header.set_value(layout.skip_under_header)
        self.keep_totals.setChecked(table.options.keep_totals)
        self.skip_hidden.setChecked(table.options.skip_hidden)
        self.header.setChecked(bool(layout.header))
        # Rejected names stay in the field, so that the user can correct them.
        if table is not self._table:
            self.names_edit.setText(format_name_list(table.options.names))
        self._table = table

        is_table_detected = layout.header is not None
        visibility: dict[QWidget, bool] = {
            self.sheet: layout.sheet is not None,
            self.separator: is_table_detected and layout.separator not in (None, HTML_CELLS),
            self.encoding: layout.encoding is not None,
            self.decimal: is_table_detected and layout.separator is not None,
            self.day_first: bool(date_columns),
            self.header_rows: bool(layout.header),
            self.skip_under_header: bool(layout.header),
            self.keep_totals: layout.total_row_count > 0 or table.options.keep_totals,
            self.skip_hidden: layout.hidden_row_count > 0,
            self.names_edit: layout.header is False,
        }
        for control, field in self._fields.items():
            field.setVisible(visibility.get(control, is_table_detected))
        self._heading.setVisible(is_table_detected or any(visibility.values()))

    def _on_names_edited(self) -> None:
        if (names := parse_name_list(self.names_edit.text())) != self._options.names:
            self._reload_table(replace(self._options, names=names))

    def _get_actions(self, finding: Finding) -> NoticeActions:
        return [(fix.label, partial(self._apply_fix, fix.change)) for fix in finding.fixes]

    def _apply_fix(self, change: ReadOptionsOverride) -> None:
        self._reload_table(change.apply_to_options(self._options))


def _get_decimal_separator(table: Table) -> str:
    """Return "," if any numeric column of `table` uses a decimal comma, and otherwise "."."""
    decimal_separators = {
        column.parse_spec.decimal
        for column in table.columns
        if column.column_type is ColumnType.NUMBER
    }
    return "," if "," in decimal_separators else "."
