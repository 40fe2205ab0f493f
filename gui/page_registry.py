"""Registry of the steps and tabs, in display order. Their modules are imported lazily."""

from collections.abc import Callable
from typing import Any

from core.i18n import _
from gui.base_page import ResultTab, WizardStep
from gui.project_store import ProjectStore


def _load_import_step() -> type[WizardStep]:
    from gui.steps.data_import.page import ImportStep

    return ImportStep


def _load_clean_step() -> type[WizardStep]:
    from gui.steps.clean.page import CleanStep

    return CleanStep


def _load_split_step() -> type[WizardStep]:
    from gui.steps.split.page import SplitStep

    return SplitStep


def _load_train_step() -> type[WizardStep]:
    from gui.steps.train.page import TrainStep

    return TrainStep


def _load_summary_tab() -> type[ResultTab[Any]]:
    from gui.tabs.summary import SummaryTab

    return SummaryTab


def _load_tree_tab() -> type[ResultTab[Any]]:
    from gui.tabs.tree import TreeTab

    return TreeTab


def _load_rules_tab() -> type[ResultTab[Any]]:
    from gui.tabs.rules import RulesTab

    return RulesTab


def _load_matrix_tab() -> type[ResultTab[Any]]:
    from gui.tabs.confusion_matrix.tab import ConfusionMatrixTab

    return ConfusionMatrixTab


def _load_threshold_tab() -> type[ResultTab[Any]]:
    from gui.tabs.threshold.tab import ThresholdTab

    return ThresholdTab


def _load_curves_tab() -> type[ResultTab[Any]]:
    from gui.tabs.curves.tab import CurvesTab

    return CurvesTab


def _load_importance_tab() -> type[ResultTab[Any]]:
    from gui.tabs.importance.tab import ImportanceTab

    return ImportanceTab


def _load_effects_tab() -> type[ResultTab[Any]]:
    from gui.tabs.partial_dependence.tab import PartialDependenceTab

    return PartialDependenceTab


def _load_case_tab() -> type[ResultTab[Any]]:
    from gui.tabs.local_explanation.tab import LocalExplanationTab

    return LocalExplanationTab


def _load_runs_tab() -> type[ResultTab[Any]]:
    from gui.tabs.run_history import RunHistoryTab

    return RunHistoryTab


STEP_LOADERS: dict[str, Callable[[], type[WizardStep]]] = {
    "import": _load_import_step,
    "clean": _load_clean_step,
    "split": _load_split_step,
    "train": _load_train_step,
}
STEP_KEYS = (*STEP_LOADERS, "results")
TAB_LOADERS: dict[str, Callable[[], type[ResultTab[Any]]]] = {
    "summary": _load_summary_tab,
    "tree": _load_tree_tab,
    "rules": _load_rules_tab,
    "matrix": _load_matrix_tab,
    "threshold": _load_threshold_tab,
    "curves": _load_curves_tab,
    "importance": _load_importance_tab,
    "effects": _load_effects_tab,
    "case": _load_case_tab,
    "runs": _load_runs_tab,
}


def get_page_title(key: str) -> str:
    """Return the translated title of the step or tab `key`."""
    return {
        "import": _("Import"),
        "clean": _("Clean"),
        "split": _("Split"),
        "train": _("Train and tune"),
        "results": _("Results"),
        "summary": _("Summary"),
        "tree": _("Tree"),
        "rules": _("Rules"),
        "matrix": _("Confusion matrix"),
        "threshold": _("Threshold"),
        "curves": _("Curves"),
        "importance": _("Importance"),
        "effects": _("Effects"),
        "case": _("One case"),
        "runs": _("Runs"),
    }[key]


def create_step(key: str, store: ProjectStore) -> WizardStep:
    """Import and instantiate the wizard step `key`."""
    step = STEP_LOADERS[key]()(store)
    step.setAccessibleName(get_page_title(key))
    return step


def create_tab(key: str, store: ProjectStore) -> ResultTab[Any]:
    """Import and instantiate the result tab `key`."""
    tab = TAB_LOADERS[key]()(store)
    tab.setAccessibleName(get_page_title(key))
    return tab
