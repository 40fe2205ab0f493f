import pytest

from core.errors import UserError
from core.evaluation.task_registry import get_task
from core.io.loader import build_table_from_columns
from core.preprocessing.dataset import prepare_dataset
from core.preprocessing.recipe import Recipe


def make_dataset(class_count):
    labels = [f"kind {index % class_count}x" for index in range(5 * class_count)]
    table = build_table_from_columns(
        {"x": [index % 7 for index in range(len(labels))], "y": labels}
    )
    return prepare_dataset(table, Recipe("y"), get_task)


def test_target_with_100_classes_is_accepted():
    assert len(make_dataset(100).classes) == 100


def test_target_with_101_classes_raises_with_the_count_and_the_limit():
    with pytest.raises(UserError, match=r"\b101\b.*\b100\b"):
        make_dataset(101)
