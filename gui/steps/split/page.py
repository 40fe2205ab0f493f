"""The Split step: configuration of the test set and the validation folds."""

from dataclasses import replace
from functools import partial

from core.evaluation.confusion_counts import format_class_label, format_legend_labels
from core.findings import Finding
from core.glossary import get_definition
from core.i18n import _
from core.io.loader import READABLE_SUFFIXES, read_table
from core.io.table import ColumnType
from core.preprocessing.dataset import Dataset
from core.preprocessing.dependence import DependenceKind
from core.progress import Progress
from core.project.project import Project
from core.splitting import split as splitting
from core.splitting.split import Split
from core.splitting.split_config import DataSplitConfig, SplitMethod, get_suitable_method
from core.splitting.split_diagram import (
    MAX_DIAGRAM_FOLDS,
    SplitDiagramRow,
    SplitRole,
    build_split_diagram,
    describe_split,
    describe_split_method,
)
from gui import theme
from gui.base_page import WizardStep
from gui.project_store import ProjectStore
from gui.steps.split.diagram import SplitDiagram, get_role_colors
from gui.widgets import dialogs
from gui.widgets.controls import Button, CheckBox, ComboBox, NumberField, SelectorOptions
from gui.widgets.labels import ElidedLabel, Label
from gui.widgets.layout import STRETCH, CollapsibleSection, make_field, make_row
from gui.widgets.legend import Legend
from gui.widgets.notices import FindingList, NoticeActions

_MAX_LEGEND_CLASSES = 12


class SplitStep(WizardStep):
    """Wizard step that edits the `DataSplitConfig` and displays the resulting split."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__(store)
        self.diagram, self._legend = SplitDiagram(), Legend()
        self._description_label = Label(color_role="muted", wrap=True)
        self.finding_list = FindingList(is_stacked=False)
        title_label = Label(self.diagram.accessibleName(), "heading")
        self.main_card.add_items(
            make_row(title_label, STRETCH, self.diagram.menu_button), self._description_label
        )
        self.main_card.add_items(self.diagram, stretch=100)
        self.main_card.add_items(self._legend, self.finding_list, STRETCH)
        self._create_controls()
        self._build_inspector()
        self._displayed_key: tuple[object, ...] = ()
        self.job.failed.connect(self._on_split_failed)
        self.job.cancelled.connect(self._on_split_failed)

    def _create_controls(self) -> None:
        method_options: SelectorOptions = [
            (SplitMethod.RANDOM, _("At random (stratified)"), get_definition("stratified")),
            (SplitMethod.GROUP, _("By group, such as a patient")),
            (SplitMethod.BLOCK, _("By blocks of adjacent rows"), get_definition("blocks")),
            (SplitMethod.TIME, _("By time, latest rows last")),
        ]
        self.method_combo = ComboBox(_("How to split"), method_options)
        self.column_combo = ComboBox(_("Column to split by"), caption=_("Column: {choice}"))
        self.test_size_field = NumberField("", 0, 100 * splitting.MAX_TEST_FRACTION, suffix="%")
        self.fold_count_field = NumberField("", 2, splitting.MAX_FOLD_COUNT)
        self.repeat_count_field = NumberField("", 1, splitting.MAX_REPEAT_COUNT)
        self.seed_field = NumberField("", 0, 2**31 - 1)
        self.leave_one_out_checkbox = CheckBox(_("Leave one out at a time"))
        self.test_file_button = Button("", self._toggle_test_file, "link")
        self._test_name_label = ElidedLabel()
        self.method_combo.value_selected.connect(self._on_method_selected)
        self.column_combo.value_selected.connect(
            lambda name: self._set_method(self.method_combo.get_value(), name)
        )
        self.test_size_field.value_edited.connect(
            lambda percent: self._update_split_config(
                replace(self._split_config, test_fraction=percent / 100)
            )
        )
        self.fold_count_field.value_edited.connect(
            lambda fold_count: self._update_split_config(
                replace(self._split_config, fold_count=int(fold_count))
            )
        )
        self.repeat_count_field.value_edited.connect(
            lambda repeat_count: self._update_split_config(
                replace(self._split_config, repeat_count=int(repeat_count))
            )
        )
        self.seed_field.value_edited.connect(
            lambda seed: self._update_split_config(replace(self._split_config, seed=int(seed)))
        )
        self.leave_one_out_checkbox.clicked.connect(
            lambda is_checked: self._update_split_config(
                replace(self._split_config, is_leave_one_out=is_checked)
            )
        )

    def _build_inspector(self) -> None:
        self._test_size_row = make_field(_("Share of rows to lock"), self.test_size_field)
        self.inspector.add_heading(_("How to split"))
        self.inspector.add_items(self.method_combo, self.column_combo)
        self.inspector.add_heading(_("Final test"), get_definition("test"))
        self.inspector.add_items(
            self._test_size_row, self._test_name_label, make_row(self.test_file_button, STRETCH)
        )
        self.inspector.add_heading(_("Validation"), get_definition("validation"))
        self.advanced_section = CollapsibleSection(
            make_field(
                _("Repeats"),
                self.repeat_count_field,
                _("How often the rows are dealt into folds anew."),
            ),
            self.leave_one_out_checkbox,
            make_field(_("Seed"), self.seed_field, get_definition("seed")),
        )
        self.inspector.add_items(
            make_field(_("Folds"), self.fold_count_field, get_definition("folds")),
            self.advanced_section,
            STRETCH,
        )

    def refresh_view(self, project: Project) -> None:
        """Update the controls, and recompute the split if the table, recipe or config changed."""
        if project.recipe is None:
            return
        self._update_controls(project, project.split_config.resolve_method(project.recipe))
        display_key = (project.table, project.recipe, project.split_config)
        if display_key == self._displayed_key:
            return
        self._displayed_key = display_key

        def compute_split(_progress: Progress) -> tuple[Dataset, Split, list[SplitDiagramRow]]:
            dataset, split = project.prepare_data()
            return dataset, split, build_split_diagram(dataset, split)

        self.run_task(
            _("Splitting the rows…"), compute_split, lambda result: self._show_split(*result)
        )

    def _update_controls(self, project: Project, split_config: DataSplitConfig) -> None:
        self.method_combo.set_value(split_config.method)
        self.column_combo.set_options(
            (name, name) for name in _list_split_columns(project, split_config.method)
        )
        assert project.recipe is not None
        has_near_duplicates = (
            split_config.get_dependence_kind(project.recipe) is DependenceKind.NEAR_DUPLICATES
        )
        self.column_combo.setPlaceholderText(
            _("Near-duplicate rows")
            if has_near_duplicates and split_config.method is SplitMethod.GROUP
            else _("Choose a column…")
        )
        self.column_combo.set_value(split_config.column)
        self.column_combo.setVisible(split_config.method in (SplitMethod.GROUP, SplitMethod.TIME))
        self.test_size_field.set_value(100 * split_config.test_fraction)
        self.fold_count_field.set_value(split_config.fold_count or splitting.DEFAULT_FOLD_COUNT)
        self.repeat_count_field.set_value(split_config.repeat_count)
        self.seed_field.set_value(split_config.seed)
        self.leave_one_out_checkbox.setChecked(split_config.is_leave_one_out)
        self.fold_count_field.setEnabled(not split_config.is_leave_one_out)
        self.repeat_count_field.setEnabled(
            not split_config.is_leave_one_out and split_config.method is not SplitMethod.TIME
        )
        test_table = split_config.test_table
        self._test_size_row.setVisible(test_table is None)
        self._test_name_label.setVisible(test_table is not None)
        self._test_name_label.setText(test_table.name if test_table else "")
        self.test_file_button.setText(
            _("Lock a share of the rows instead") if test_table else _("Use a separate file…")
        )

    def _show_split(
        self, dataset: Dataset, split: Split, diagram_rows: list[SplitDiagramRow]
    ) -> None:
        self.set_next_button()
        self.set_summary(split.format_summary())
        self.headline.setText(describe_split(split))
        if (
            not split.config.is_leave_one_out
            and split.config.fold_count is None
            and len(split.folds) > 1
        ):
            self.fold_count_field.set_value(len(split.folds))
        description = describe_split_method(split)
        if len(split.all_folds) > len(diagram_rows) - 1:
            displayed_count = min(len(split.folds), MAX_DIAGRAM_FOLDS)
            truncation_text = _("The first {shown} of {all} folds are drawn.").format(
                shown=displayed_count, all=len(split.all_folds)
            )
            description = f"{description} {truncation_text}"
        self._description_label.setText(description)
        self.diagram.set_rows(diagram_rows, dataset)
        used_roles = [
            role
            for role in SplitRole
            if role is not SplitRole.UNUSED and any(row.count_rows(role) for row in diagram_rows)
        ]
        colors = theme.get_class_colors(len(dataset.classes), dataset.positive_class)
        class_entries = list(zip(format_legend_labels(dataset), colors, strict=True))
        if len(class_entries) > _MAX_LEGEND_CLASSES:
            class_entries = [
                (
                    format_class_label(dataset, dataset.positive_class),
                    colors[dataset.positive_class],
                )
            ]
        self._legend.set_entries(
            [*((role.get_label(), get_role_colors()[role]) for role in used_roles), *class_entries]
        )
        self.finding_list.set_findings(split.findings, partial(self._get_actions, dataset, split))

    def _get_actions(self, dataset: Dataset, split: Split, finding: Finding) -> NoticeActions:
        if finding.code == "dependence" and split.config.method is not SplitMethod.RANDOM:
            return [
                (
                    _("Split at random instead"),
                    partial(self._on_method_selected, SplitMethod.RANDOM),
                )
            ]
        dependence = dataset.recipe.dependence
        if finding.code in ("random-split", "unsuitable-split") and dependence:
            method = get_suitable_method(dependence)
            return [(_("Use the recommended split"), partial(self._on_method_selected, method))]
        return ()

    def _on_split_failed(self, *_error: object) -> None:
        self._displayed_key = ()
        self.headline.setText(_("Choose how to split the rows."))
        self.diagram.diagram_rows = ()
        self.diagram.update()
        self._description_label.setText("")
        self._legend.set_entries(())
        self.finding_list.set_findings(())
        self.set_summary("")
        self.set_next_button(
            blocking_reason=_("Mend the split first.") if self.error_message else ""
        )

    def _on_method_selected(self, method: SplitMethod) -> None:
        project = self.store.project
        assert project.recipe is not None
        default_config, dependence = (
            DataSplitConfig().resolve_method(project.recipe),
            project.recipe.dependence,
        )
        if method is default_config.method:
            # AUTOMATIC keeps following the data checks, including after the table is updated.
            self._set_method(SplitMethod.AUTOMATIC, None)
        elif dependence and method is get_suitable_method(dependence):
            self._set_method(method, dependence.column)
        elif method is SplitMethod.TIME:
            date_columns = _list_split_columns(project, method, (ColumnType.DATE,))
            self._set_method(method, next(iter(date_columns), None))
        else:
            self._set_method(
                method, project.recipe.group_column if method is SplitMethod.GROUP else None
            )

    def _toggle_test_file(self) -> None:
        if self.store.project.split_config.test_table is not None:
            self._update_split_config(replace(self._split_config, test_table=None))
        elif path := dialogs.prompt_open_path(
            self, _("Open a test file"), {_("Tables"): READABLE_SUFFIXES}
        ):
            self.store.run_task(
                _("Reading the test file…"),
                lambda progress: read_table(path, progress=progress),
                lambda table: self._update_split_config(
                    replace(self._split_config, test_table=table)
                ),
            )

    @property
    def _split_config(self) -> DataSplitConfig:
        return self.store.project.split_config

    def _update_split_config(self, split_config: DataSplitConfig) -> None:
        self.store.set_project(
            self.store.project.with_split_config(split_config), _("Change the split")
        )

    def _set_method(self, method: SplitMethod, column_name: str | None) -> None:
        self._update_split_config(replace(self._split_config, method=method, column=column_name))


def _list_split_columns(
    project: Project, method: SplitMethod, column_types: tuple[ColumnType, ...] = ()
) -> list[str]:
    """Return the names of the non-target columns whose type is in `column_types`.

    The default is dates and numbers for `SplitMethod.TIME`, and all types for other methods.
    """
    assert project.table is not None and project.recipe is not None
    column_types = column_types or (
        (ColumnType.DATE, ColumnType.NUMBER) if method is SplitMethod.TIME else tuple(ColumnType)
    )
    columns = (
        column for column in project.table.columns if column.name != project.recipe.target_name
    )
    return [column.name for column in columns if column.column_type in column_types]
