"""The inspector of the Train step."""

from dataclasses import replace

from PySide6.QtWidgets import QWidget

from core.evaluation.metrics import AVERAGES, Metric
from core.evaluation.task import Task
from core.evaluation.task_registry import DEFAULT_TASK
from core.glossary import get_definition
from core.i18n import _
from core.learners.base import SearchBudget
from core.training.config import BalancingMethod, CalibrationMethod, SearchStrategy, TrainingConfig
from core.training.fit_schedule import NESTED_CV_UNIT_LIMIT
from gui.project_store import ProjectStore
from gui.widgets.controls import ComboBox, NumberField, SegmentedControl
from gui.widgets.labels import Label
from gui.widgets.layout import STRETCH, CollapsibleSection, make_column, make_field, wrap_layout


class TrainingOptionsPanel(QWidget):
    """Controls for the search budget and class balancing, with the rest under "More options"."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__()
        self._store, self._task = store, DEFAULT_TASK
        self.estimate_label = Label(color_role="muted", wrap=True)
        self._create_controls()
        self._connect_controls()
        self._fields = {
            "ratio": make_field(_("Small classes to the largest"), self.ratio_field),
            "neighbours": make_field(
                _("Neighbours"), self.neighbor_count_field, get_definition("smote")
            ),
            "beta": make_field(_("Weight of recall (beta)"), self.beta_field),
            "trials": make_field(_("Combinations to draw"), self.trial_count_field),
        }
        self.advanced_section = CollapsibleSection(
            _add_caption(self.metric_combo),
            self.average_combo,
            self._fields["beta"],
            _add_caption(self.search_strategy_combo),
            self._fields["trials"],
            make_field(_("Time limit in minutes"), self.time_limit_field),
            _add_caption(
                self.nested_combo, _("Keeps the choice of settings from flattering the score.")
            ),
            _add_caption(self.calibration_combo, get_definition("calibration")),
            make_field(_("Seed"), self.seed_field, get_definition("seed")),
        )
        balancing_tooltip = _("Rarely needed: the threshold already allows for a rare class.")
        self.setLayout(
            make_column(
                Label(_("How hard to search"), "heading", tooltip=get_definition("tuning")),
                self.search_budget_control,
                self.estimate_label,
                8,
                Label(_("Uneven classes"), "heading", tooltip=balancing_tooltip),
                self.balancing_combo,
                self._fields["ratio"],
                self._fields["neighbours"],
                self.advanced_section,
                STRETCH,
            )
        )

    def _create_controls(self) -> None:
        self.search_budget_control = SegmentedControl(
            _("How hard to search"), [(budget, budget.get_label()) for budget in SearchBudget]
        )
        self.balancing_combo = ComboBox(
            _("Uneven classes"), [(method, method.get_label()) for method in BalancingMethod]
        )
        self.search_strategy_combo = ComboBox(
            _("Search"), [(strategy, strategy.get_label()) for strategy in SearchStrategy]
        )
        self.calibration_combo = ComboBox(
            _("Calibration"), [(method, method.get_label()) for method in CalibrationMethod]
        )
        self.metric_combo = ComboBox(_("Rank models by"), _list_metric_options(self._task))
        average_labels = (
            _("Every class alike (macro)"),
            _("Every row alike (micro)"),
            _("By class size (weighted)"),
        )
        default_option = (None, _("No special averaging"))
        self.average_combo = ComboBox(
            _("Average"), [default_option, *zip(AVERAGES, average_labels, strict=True)]
        )
        automatic_label = _("Below {rows} rows").format(rows=NESTED_CV_UNIT_LIMIT)
        nested_options = [(None, automatic_label), (True, _("Always")), (False, _("Never"))]
        self.nested_combo = ComboBox(_("Tune inside each fold (nested)"), nested_options)
        self.ratio_field = NumberField("", 1, 100, suffix="%")
        self.neighbor_count_field = NumberField("", 1, 50)
        self.beta_field = NumberField("", 0.01, 100, 2)
        self.trial_count_field = NumberField("", 1, 1000)
        self.time_limit_field = NumberField("", 0, 10_000, 1)
        self.time_limit_field.setSpecialValueText(_("None"))
        self.seed_field = NumberField("", 0, 2**31 - 1)

    def _connect_controls(self) -> None:
        self.search_budget_control.value_selected.connect(
            lambda value: self._update_config(replace(self._training_config, search_budget=value))
        )
        self.balancing_combo.value_selected.connect(
            lambda value: self._update_config(replace(self._training_config, balancing=value))
        )
        self.search_strategy_combo.value_selected.connect(
            lambda value: self._update_config(replace(self._training_config, search_strategy=value))
        )
        self.calibration_combo.value_selected.connect(
            lambda value: self._update_config(replace(self._training_config, calibration=value))
        )
        self.nested_combo.value_selected.connect(
            lambda value: self._update_config(replace(self._training_config, is_nested=value))
        )
        self.neighbor_count_field.value_edited.connect(
            lambda value: self._update_config(
                replace(self._training_config, neighbor_count=int(value))
            )
        )
        self.trial_count_field.value_edited.connect(
            lambda value: self._update_config(
                replace(self._training_config, trial_count=int(value))
            )
        )
        self.seed_field.value_edited.connect(
            lambda value: self._update_config(replace(self._training_config, seed=int(value)))
        )
        self.ratio_field.value_edited.connect(
            lambda percent: self._update_config(
                replace(self._training_config, sampling_ratio=percent / 100)
            )
        )
        self.time_limit_field.value_edited.connect(
            lambda minutes: self._update_config(
                replace(self._training_config, time_limit=60 * minutes or None)
            )
        )
        for signal in (
            self.metric_combo.value_selected,
            self.average_combo.value_selected,
            self.beta_field.value_edited,
        ):
            signal.connect(self._on_metric_changed)

    def show_task(self, task: Task) -> None:
        """Offer the metrics of `task`."""
        if task is not self._task:
            self._task = task
            self.metric_combo.set_options(_list_metric_options(task))
            self.set_config(self._store.project.training_config)

    def set_config(self, training_config: TrainingConfig) -> None:
        """Display `training_config`, restricted to the current task. Hide inapplicable fields."""
        training_config = training_config.restrict_to_task(self._task)
        self.search_budget_control.set_value(training_config.search_budget)
        self.balancing_combo.set_value(training_config.balancing)
        self.search_strategy_combo.set_value(training_config.search_strategy)
        self.calibration_combo.set_value(training_config.calibration)
        self.nested_combo.set_value(training_config.is_nested)
        self.neighbor_count_field.set_value(training_config.neighbor_count)
        self.trial_count_field.set_value(training_config.trial_count)
        self.seed_field.set_value(training_config.seed)
        self.ratio_field.set_value(100 * training_config.sampling_ratio)
        self.time_limit_field.set_value((training_config.time_limit or 0) / 60)
        self.metric_combo.set_value(training_config.metric.base_name)
        self.average_combo.set_value(training_config.metric.average)
        self.beta_field.set_value(training_config.metric.beta)
        self.average_combo.setVisible(training_config.metric.can_average)
        self._fields["beta"].setVisible(training_config.metric.base_name == "fbeta")
        self._fields["trials"].setVisible(training_config.search_strategy is SearchStrategy.RANDOM)
        self._fields["ratio"].setVisible(training_config.balancing is not BalancingMethod.NONE)
        self._fields["neighbours"].setVisible(
            BalancingMethod.SMOTE in training_config.balancing.methods
        )

    def _on_metric_changed(self) -> None:
        base_name = self.metric_combo.get_value()
        average = self.average_combo.get_value() if Metric(base_name).can_average else None
        self._update_config(
            replace(
                self._training_config,
                metric_override=Metric(base_name, average, self.beta_field.value()),
            )
        )

    @property
    def _training_config(self) -> TrainingConfig:
        return self._store.project.training_config

    def _update_config(self, training_config: TrainingConfig) -> None:
        self._store.set_project(
            self._store.project.with_training_config(training_config), _("Change the training")
        )


def _list_metric_options(task: Task) -> list[tuple[str, str]]:
    return [(metric.base_name, metric.get_title()) for metric in task.metrics]


def _add_caption(combo_box: ComboBox, tooltip: str = "") -> QWidget:
    return wrap_layout(
        make_column(
            Label(combo_box.accessibleName(), "small", "muted", tooltip=tooltip),
            combo_box,
            spacing=3,
        )
    )
