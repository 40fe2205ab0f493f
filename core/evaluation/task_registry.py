"""The registry of tasks."""

from core.evaluation.classification import ClassificationTask
from core.evaluation.task import Task
from core.preprocessing.target import TargetEncoding

DEFAULT_TASK: Task = ClassificationTask()
TASKS: tuple[Task, ...] = (DEFAULT_TASK,)


def get_task(encoding: TargetEncoding) -> Task:
    """Return the first of `TASKS` that accepts the target `encoding`.

    If none does, return `DEFAULT_TASK`, whose `encode_target` raises a `UserError` with the reason.
    """
    return next((task for task in TASKS if task.accepts_target(encoding)), DEFAULT_TASK)
