"""Typed requests to a step or a tab, sent with `ProjectStore.send_request`."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar


class PageRequest:
    """Base class of the requests."""

    page_key: ClassVar[str]
    """The key in `gui.page_registry` of the page whose `handle_request` receives the request."""


@dataclass(frozen=True)
class ImportFileRequest(PageRequest):
    """Start a project from a table file."""

    page_key = "import"
    path: Path


@dataclass(frozen=True)
class ImportSampleRequest(PageRequest):
    """Start a project from a bundled sample."""

    page_key = "import"
    sample_key: str


@dataclass(frozen=True)
class ImportTextRequest(PageRequest):
    """Start a project from pasted cells."""

    page_key = "import"
    text: str


@dataclass(frozen=True)
class SetTargetRequest(PageRequest):
    """Make a column the target."""

    page_key = "clean"
    column_name: str


@dataclass(frozen=True)
class ShowNodeRequest(PageRequest):
    """Select a node of the model's tree, or of its surrogate."""

    page_key = "tree"
    node_index: int


@dataclass(frozen=True)
class ShowCellRequest(PageRequest):
    """List the rows of the cell at (true class index, predicted class index)."""

    page_key = "matrix"
    cell: tuple[int, int]


@dataclass(frozen=True)
class ShowFeatureRequest(PageRequest):
    """Plot the partial dependence of one column."""

    page_key = "effects"
    column_name: str


@dataclass(frozen=True)
class ShowCaseRequest(PageRequest):
    """Explain the prediction for one row of the dataset."""

    page_key = "case"
    row_index: int
