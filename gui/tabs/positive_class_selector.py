"""The selector of the positive class that the result tabs report on."""

from dataclasses import replace

from core.i18n import _
from core.project.project import Project
from gui.project_store import ProjectStore
from gui.widgets.controls import ComboBox


class PositiveClassSelector(ComboBox):
    """Hidden for a binary target, whose positive class is selected together with the target."""

    def __init__(self, store: ProjectStore) -> None:
        super().__init__(_("Class of interest"), caption=_("Class: {choice}"))
        self._store = store
        self.value_selected.connect(self._set_positive_class)

    def set_project(self, project: Project, is_applicable: bool = True) -> None:
        """List the classes of `project`. The selector is hidden unless `is_applicable` is true."""
        classes = project.dataset.classes
        self.setVisible(is_applicable and len(classes) > 2)
        self.set_options(
            [(name, name) for name in classes], classes[project.decision_rule.positive_class]
        )

    def _set_positive_class(self, name: str) -> None:
        policy = replace(self._store.project.policy, positive_label=name)
        self._store.set_project(
            self._store.project.with_policy(policy), _("Change the class of interest")
        )
