"""The blocks of a document and their HTML. The web page and the PDF use the same blocks."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from core import i18n
from core.paths import RESOURCES_DIRECTORY
from core.project.summary_metrics import KeyMetric


@dataclass(frozen=True)
class TextBlock:
    """A paragraph or a heading."""

    role: str
    """One of title, section, headline, heading, body, bullet, small, warning and good."""
    text: str

    @property
    def is_kept_with_next(self) -> bool:
        """Whether a page break must not directly follow this block."""
        return self.role in ("title", "section", "headline", "heading")


@dataclass(frozen=True)
class TileBlock:
    """A row of tiles, one per key metric."""

    figures: Sequence[KeyMetric]


@dataclass(frozen=True)
class TableBlock:
    """A table of formatted cells."""

    titles: Sequence[str]
    """The column headers. Empty for a plain list of names and values."""
    width_percents: Sequence[int]
    """Each column's percentage of the width."""
    rows: Sequence[Sequence[str]]
    numeric_indices: Sequence[int] = ()
    """The indices of the right-aligned columns."""
    bold_row: Sequence[str] | None = None
    """The element of `rows` to render in bold."""


@dataclass(frozen=True)
class ImageBlock:
    """A PNG image."""

    name: str
    png: bytes
    width: int
    height: int

    @property
    def address(self) -> str:
        """The image as a data URL."""
        return "data:image/png;base64," + base64.b64encode(self.png).decode()


DocumentBlock = TextBlock | TileBlock | TableBlock | ImageBlock


def render_page(blocks: Sequence[DocumentBlock], colors: Mapping[str, str]) -> str:
    """Return `blocks` as a self-contained HTML page, without scripts or external resources."""
    title = next(block.text for block in blocks if isinstance(block, TextBlock))
    language_tag = i18n.get_language().replace("_", "-")
    template = _get_template_environment().get_template("report.html")
    return template.render(parts=blocks, title=title, language=language_tag, colours=colors)


def render_fragment(block: DocumentBlock) -> str:
    """Return the HTML of `block`."""
    return str(_get_template_environment().get_template("parts.html").module.show(block))  # type: ignore[attr-defined]


def render_style_sheet(colors: Mapping[str, str]) -> str:
    """Return the CSS for the blocks, using `colors`."""
    return _get_template_environment().get_template("parts.css").render(colours=colors)


@cache
def _get_template_environment() -> Environment:
    return Environment(
        loader=FileSystemLoader(RESOURCES_DIRECTORY / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
