"""The inputs of an export, and the descriptive text that it contains."""

from collections import Counter
from dataclasses import dataclass

import pyarrow.compute as pc

from core import __version__
from core.caching import cached_property
from core.export.category_lookup import CategoryResolver
from core.export.column_format import ColumnFormat
from core.formatting import format_count
from core.i18n import _
from core.io.parse_messages import format_examples, quote_text
from core.io.table import Column, ColumnType, Table, normalize_text
from core.prediction.predictor import Predictor
from core.preprocessing.expressions import CategoryLookup, SourceColumn
from core.preprocessing.features import Feature
from core.preprocessing.transforms import FeatureTransform

COMMON_WHITESPACE = "\t\n\r\xa0\u3000"
"""Common substitutes for a space: tab, line breaks, no-break space and ideographic space."""


@dataclass(frozen=True, eq=False)
class ExportContext:
    """A predictor and its training table, with the derived data that the export formats share."""

    predictor: Predictor
    table: Table | None = None
    """The table that the model was trained from. A model-only file has none."""

    @cached_property
    def used_features(self) -> dict[int, Feature]:
        """The features that the model uses, by column index in `x`. An export needs no others."""
        # A tree without a split still needs one column, which determines the row count.
        used_indices = sorted(self.predictor.model.get_used_features()) or [0]
        return {index: self.predictor.features[index] for index in used_indices}

    @cached_property
    def sources(self) -> dict[str, SourceColumn]:
        """The source columns of `used_features`, by name."""
        return {
            source.name: source
            for feature in self.used_features.values()
            for source in feature.sources
        }

    @cached_property
    def formats(self) -> dict[str, ColumnFormat]:
        """The format of each numeric or date source column, by name."""
        ranges = {
            feature.source_name: (
                self.predictor.feature_profiles[index].min_value,
                self.predictor.feature_profiles[index].max_value,
            )
            for index, feature in enumerate(self.predictor.features)
            if feature.transform is FeatureTransform.VALUE
        }
        return {
            name: ColumnFormat(source.parse_spec, self._get_column(name), *ranges.get(name, ()))
            for name, source in self.sources.items()
            if not is_categorical_source(source)
        }

    @cached_property
    def lookups(self) -> dict[CategoryLookup, CategoryResolver]:
        """The lookup tables of each `CategoryLookup` node in the features' expressions."""
        return {
            node: CategoryResolver(node, self._get_column(node.source.name))
            for feature in self.used_features.values()
            for node in feature.expression.iter_nodes()
            if isinstance(node, CategoryLookup)
        }

    def _get_column(self, name: str) -> Column | None:
        return None if self.table is None else self.table[name]

    @cached_property
    def headers(self) -> dict[str, str]:
        """The raw header of each source column, including line breaks and padding, by name.

        A column whose header was empty or duplicated maps to its name instead.
        """
        raw_headers = self._raw_headers
        unnamed_columns = set(self.unnamed_columns)
        return {
            name: name if name in unnamed_columns else raw_headers.get(name, name)
            for name in self.sources
        }

    @cached_property
    def _raw_headers(self) -> dict[str, str]:
        if self.table is None or self.table.raw_names is None:
            return {}
        return dict(zip(self.table.names, self.table.raw_names, strict=True))

    @cached_property
    def unnamed_columns(self) -> list[str]:
        """The names of the source columns whose header was empty or duplicated."""
        keys = {name: normalize_text(header) for name, header in self._raw_headers.items()}
        counts = Counter(keys.values())
        used_names = (name for name in self.sources if name in keys)
        return [
            name
            for name in used_names
            if keys[name] != normalize_text(name) or counts[keys[name]] > 1
        ]

    def find_characters(self, source: SourceColumn) -> list[str]:
        """Return the distinct characters of a training column, other than printable ASCII."""
        if self.table is None:
            return []
        cells = self.table[source.name].cells
        matching_cells = pc.unique(cells.filter(pc.match_substring_regex(cells, "[^ -~]")))
        characters = set("".join(matching_cells.to_pylist()))
        return sorted(character for character in characters if not " " <= character <= "~")

    def get_whitespace(self, source: SourceColumn) -> str:
        """Return `COMMON_WHITESPACE` plus any other whitespace characters in the column
        `source`.
        """
        spaces = (character for character in self.find_characters(source) if character.isspace())
        return COMMON_WHITESPACE + "".join(
            space for space in spaces if space not in COMMON_WHITESPACE
        )

    def get_title(self) -> str:
        """Return the title of an export, which names the target and the model."""
        predictor = self.predictor
        return _("Predicts {outcome}: {model}").format(
            outcome=predictor.target_name, model=predictor.title
        )

    def describe_model(self, is_threshold_editable: bool = False) -> list[str]:
        """Return the sentences on training, the decision rule and categories that head an
        export.
        """
        predictor = self.predictor
        training_note = _(
            "Trained on {rows} rows on {day}, and written by Branchwise {version}."
        ).format(
            rows=format_count(predictor.training_row_count),
            day=predictor.trained_at[:10],
            version=__version__,
        )
        category_note = _(
            "Letter case and spacing in an answer do not matter. An answer that was not seen in"
            " training counts as a blank."
        )
        sentences = [
            training_note,
            self._describe_decision_rule(is_threshold_editable),
            category_note,
        ]
        if case_sensitive_names := [
            quote_text(name)
            for name, source in self.sources.items()
            if source.parse_spec.is_exact_match
        ]:
            message = _("In these columns letter case does matter: {columns}.")
            sentences.append(
                message.format(columns=format_examples(case_sensitive_names, max_count=30))
            )
        return [*sentences, *self.get_warnings()]

    def describe_limitations(self) -> list[str]:
        """Return the limitations of category lookups in SQL and Excel; empty if there is no
        lookup.
        """
        if not any(map(is_categorical_source, self.sources.values())):
            return []
        return [
            _(
                "Unlike in Branchwise, an answer in full-width or other special letters counts as"
                " a blank here, unless it was written that way in training."
            )
        ]

    def get_warnings(self) -> list[str]:
        """Return warnings about training rows in the model and about unusable headers."""
        warnings = []
        if self.predictor.model.raw_model.contains_training_rows:
            warnings.append(
                _("A support vector machine is made of training rows, so this file holds data.")
            )
        if self.unnamed_columns:
            message = _(
                "The training file has empty or repeated headers. Give each column a header of its"
                " own, so that these are found: {columns}."
            )
            names = [quote_text(name) for name in self.unnamed_columns]
            warnings.append(message.format(columns=format_examples(names, max_count=30)))
        return warnings

    def _describe_decision_rule(self, is_threshold_editable: bool) -> str:
        decision_rule, classes = self.predictor.decision_rule, self.predictor.classes
        if decision_rule.cost_matrix is not None:
            return _("The prediction is the answer of lowest expected cost.")
        if decision_rule.threshold is None:
            return _("The prediction is the likeliest answer.")
        if is_threshold_editable:
            message = _("The prediction is “{answer}” where its chance reaches the threshold.")
        else:
            message = _("The prediction is “{answer}” where its chance is at least {threshold}.")
        return message.format(
            answer=classes[decision_rule.positive_class], threshold=float(decision_rule.threshold)
        )


def is_categorical_source(source: SourceColumn) -> bool:
    """Return whether `source` is a category or text column."""
    return source.parse_spec.column_type in (ColumnType.CATEGORY, ColumnType.TEXT)


def format_single_line(text: str) -> str:
    """Return `text` with each non-printable character, which could end a comment, as a space."""
    return "".join(character if character.isprintable() else " " for character in text)


def get_probability_names(predictor: Predictor) -> list[str]:
    """Return the name of the probability column of each class."""
    return [f"p({label})" for label in predictor.classes]
