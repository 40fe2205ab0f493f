"""The part of a `Task` that preprocessing and splitting use. Higher layers pass it in."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from core.arrays import IntArray
from core.preprocessing.target import TargetEncoding

if TYPE_CHECKING:
    from core.preprocessing.dataset import Dataset
    from core.preprocessing.dataset_builder import DatasetBuilder

CLASSIFICATION = "classification"
"""A value of `Task.name`, defined here so that learners can list it in `supported_tasks`."""


@dataclass(frozen=True, eq=False)
class EncodedTarget:
    """The target column after the cleaning steps."""

    encoding: TargetEncoding
    row_indices: IntArray
    """The table rows that pass the row filters and whose target is not missing."""
    y: IntArray
    """The encoded target, with one entry per entry of `row_indices`."""
    positive_class: int


@dataclass(frozen=True, eq=False)
class Strata:
    """A partition of a dataset's rows whose proportions every split preserves."""

    ids: IntArray
    """Each dataset row's index in `labels`."""
    labels: tuple[str, ...]
    """The name of each stratum in the split's findings. There are at least two."""
    required_id: int
    """The stratum whose absence from the test set or from a fold is reported."""


class TargetPreprocessor(ABC):
    """Encodes and stratifies one kind of target."""

    @abstractmethod
    def encode_target(self, builder: "DatasetBuilder") -> EncodedTarget:
        """Return the encoded target of `builder`. Raise `UserError` if it cannot be learned."""

    @abstractmethod
    def make_strata(self, dataset: "Dataset") -> Strata:
        """Return the strata for splitting and subsampling the rows of `dataset`."""


TaskLookup = Callable[[TargetEncoding], TargetPreprocessor]
"""The type of `get_task`. The target encoding is known only after the cleaning steps have run."""
