"""Predicts on a new table, reports its anomalies, and writes it with the predictions added."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from core.arrays import FloatArray, IntArray
from core.caching import cached_property
from core.errors import UserError
from core.evaluation.confusion_counts import format_class_label
from core.evaluation.probability_bins import find_bin_indices, format_bin_names
from core.findings import Finding, Severity
from core.formatting import format_count, format_percent
from core.i18n import _, ngettext
from core.inspection.reason_codes import REASON_COUNT, compute_reason_codes, format_feature_equation
from core.io.table import Column, ColumnType, Table, normalize_text
from core.io.writers.table_writer import ColumnValues, OutputColumn, make_source_output, write_table
from core.prediction.batch_metrics import BatchMetrics, compute_batch_metrics
from core.prediction.column_matching import ColumnMatch
from core.prediction.known_rows import KnownRows
from core.prediction.predictor import Predictor
from core.preprocessing.features import build_feature_matrix
from core.progress import NULL_PROGRESS, Progress
from core.project.drift_report import FeatureDrift, compute_feature_drift

_REASON_BATCH_SIZE = 20_000


@dataclass(frozen=True, eq=False)
class BatchPrediction:
    """The predictions for a new table, with its feature matrix and per-feature drift."""

    column_match: ColumnMatch
    aligned_table: Table
    """Only the model's columns, parsed as in training."""
    x: FloatArray
    """Shape `(row_count, feature_count)`, with NaN for missing values."""
    feature_drifts: tuple[FeatureDrift, ...]
    probabilities: FloatArray
    """Shape `(row_count, class_count)`."""

    @property
    def predictor(self) -> Predictor:
        return self.column_match.predictor

    @property
    def table(self) -> Table:
        return self.column_match.table

    @cached_property
    def y_pred(self) -> IntArray:
        """The predicted class index of each row."""
        return self.predictor.decision_rule.predict(self.probabilities)

    @property
    def has_target(self) -> bool:
        return self.predictor.target_encoding.source.name in self.column_match.column_mapping

    @cached_property
    def findings(self) -> list[Finding]:
        """The parsing and drift findings, with notes last."""
        # Training determined each column's type and category matching, so drop fixes for those.
        fixed_options = {"kinds", "exact_spelling"}
        parse_findings = [
            replace(
                finding,
                fixes=tuple(
                    fix for fix in finding.fixes if fixed_options.isdisjoint(fix.change.options)
                ),
            )
            for finding in self.aligned_table.findings
        ]
        drift_findings = dict.fromkeys(
            finding for drift in self.feature_drifts for finding in drift.iter_findings()
        )
        findings = [*parse_findings, *self._check_skipped_rows(), *drift_findings]
        if self._suffix:
            message = _("The file has been scored before, so the new answers are under “{name}”.")
            text = message.format(name="prediction" + self._suffix)
            findings.append(Finding("scored-before", None, text, Severity.WARNING))
        return sorted(findings, key=lambda finding: finding.severity is Severity.NOTE)

    def _check_skipped_rows(self) -> list[Finding]:
        """Report skipped file rows, which misalign the output with the rows of the input file."""
        row_numbers = self.table.file_row_numbers
        if row_numbers is None or not (
            skipped_count := int(row_numbers[-1] - row_numbers[0]) + 1 - len(row_numbers)
        ):
            return []
        message = ngettext(
            "Row {first} holds no case, so it is not in the scored file.",
            "{rows} rows between the cases are not in the scored file. The first is row {first}.",
            skipped_count,
        )
        first_skipped_row = row_numbers[np.argmax(np.diff(row_numbers) > 1)] + 1
        return [
            Finding(
                "skipped-rows",
                None,
                message.format(
                    rows=format_count(skipped_count), first=format_count(first_skipped_row)
                ),
            )
        ]

    @property
    def prediction_counts(self) -> IntArray:
        """The number of rows predicted as each class."""
        return np.bincount(self.y_pred, minlength=len(self.predictor.classes))

    def format_headline(self) -> str:
        """Return a sentence on the count of positive predictions, or of the most frequent class."""
        predictor, row_count, counts = self.predictor, self.table.row_count, self.prediction_counts
        class_index = predictor.decision_rule.positive_class
        if predictor.decision_rule.threshold is None:
            class_index = int(counts.argmax())
            message = ngettext(
                "Of {rows} row, {chosen} ({share}) get the commonest answer, {answer}.",
                "Of {rows} rows, {chosen} ({share}) get the commonest answer, {answer}.",
                row_count,
            )
        else:
            message = ngettext(
                "Flags {chosen} of {rows} row ({share}) as {answer}.",
                "Flags {chosen} of {rows} rows ({share}) as {answer}.",
                row_count,
            )
        return message.format(
            rows=format_count(row_count),
            chosen=format_count(counts[class_index]),
            share=format_percent(counts[class_index] / row_count),
            answer=format_class_label(predictor, class_index),
        )

    def compute_metrics(self, known_rows: KnownRows | None = None) -> BatchMetrics | None:
        """Return the metrics against the table's target column, or None if no row is labeled.

        `known_rows` identifies the project's training and test rows, so that they can be excluded.
        """
        y_true = self.predictor.target_encoding.encode_new_data(self.aligned_table)
        if y_true is None:
            return None
        known_masks = known_rows.match_rows(self.table, self.x, y_true) if known_rows else None
        return compute_batch_metrics(self.predictor, y_true, self.probabilities, known_masks)

    def build_output_columns(
        self,
        include_bins: bool = False,
        include_reasons: bool = False,
        progress: Progress = NULL_PROGRESS,
    ) -> dict[str, ColumnValues]:
        """Return the prediction, probability, and optional bin and reason columns, by name.

        The names are not translated, because scripts and formulas refer to them.
        """
        predictor = self.predictor
        output_columns: dict[str, ColumnValues] = {"prediction": self._build_prediction_column()}
        for label, probabilities in zip(predictor.classes, self.probabilities.T, strict=True):
            output_columns[f"p({label})"] = probabilities
        if include_bins:
            bin_indices = find_bin_indices(
                self.probabilities[:, predictor.decision_rule.positive_class], predictor.bin_edges
            )
            output_columns["band"] = pa.array(format_bin_names(predictor.bin_edges)).take(
                bin_indices
            )
        if include_reasons:
            output_columns |= {
                f"reason {rank}": reasons
                for rank, reasons in enumerate(self._build_reason_columns(progress), 1)
            }
        existing_names = set(map(normalize_text, self.table.names))
        renamed_columns = {}
        for name, values in output_columns.items():
            suffix = self._suffix or _find_unique_suffix([name], existing_names)
            renamed_columns[name + suffix] = values
        return renamed_columns

    def write_output(
        self,
        path: Path,
        include_bins: bool = False,
        include_reasons: bool = False,
        use_semicolons: bool = False,
        progress: Progress = NULL_PROGRESS,
    ) -> None:
        """Write the input table to `path`, followed by the columns of `build_output_columns`."""
        split_fraction = 0.9 if include_reasons else 0.0
        output_columns = self.build_output_columns(
            include_bins, include_reasons, progress.make_subrange(0, split_fraction)
        )
        used_names = {self.column_match.column_mapping[name] for name in self.predictor.parse_specs}
        named_columns = zip(self.table.names, self._get_source_columns(), strict=True)
        source_outputs = [
            make_source_output(column, name in used_names) for name, column in named_columns
        ]
        names = [*(self.table.raw_names or self.table.names), *output_columns]
        write_table(
            path,
            names,
            [*source_outputs, *output_columns.values()],
            progress.make_subrange(split_fraction, 1),
            use_semicolons,
        )

    def _build_prediction_column(self) -> OutputColumn:
        """Return the predicted labels. Integer labels are numbers in a workbook, like the
        target.
        """
        classes = self.predictor.classes
        numeric_labels = [
            float(label) if re.fullmatch(r"-?\d+", label) else np.nan for label in classes
        ]
        return OutputColumn(
            pa.array(classes).take(self.y_pred), np.array(numeric_labels)[self.y_pred]
        )

    def _get_source_columns(self) -> list[Column]:
        """Return the input columns, with numbers and dates parsed as in training.

        Training disambiguates values such as 1,234 and 03/04. A rescaled percentage column keeps
        its original parsing, because the rescaled values differ from its cells.
        """
        rescaled_names = {
            finding.column for finding in self.aligned_table.findings if finding.code == "percent"
        }
        reparsed_columns = {
            file_column_name: self.aligned_table[name]
            for name, file_column_name in self.column_match.column_mapping.items()
            if name not in rescaled_names
            and self.aligned_table[name].column_type is self.table[file_column_name].column_type
            if self.table[file_column_name].column_type in (ColumnType.NUMBER, ColumnType.DATE)
        }
        return [reparsed_columns.get(column.name, column) for column in self.table.columns]

    @cached_property
    def _suffix(self) -> str:
        """The suffix that distinguishes the output columns from existing prediction columns."""
        names = ["prediction", *(f"p({label})" for label in self.predictor.classes)]
        return _find_unique_suffix(names, set(map(normalize_text, self.table.names)))

    def _build_reason_columns(self, progress: Progress) -> list[pa.ChunkedArray]:
        model, features, row_count = self.predictor.model, self.predictor.features, len(self.x)
        blocks = []
        for start in range(0, row_count, _REASON_BATCH_SIZE):
            batch_slice = slice(start, min(row_count, start + _REASON_BATCH_SIZE))
            batch_progress = progress.make_subrange(start / row_count, batch_slice.stop / row_count)
            batch_progress.report_fraction(0, _("Finding each row's reasons"))
            background = self.predictor.background
            texts = compute_reason_codes(
                model,
                features,
                self.x[batch_slice],
                background,
                self.y_pred[batch_slice],
                batch_progress,
            )
            self._label_unseen_categories(texts, start)
            blocks.append([pa.array(reasons, pa.string()) for reasons in texts.T])
        return [pa.chunked_array([block[rank] for block in blocks]) for rank in range(REASON_COUNT)]

    def _label_unseen_categories(self, texts: np.ndarray, start_index: int) -> None:
        """Replace the "missing" reasons of unseen categories in `texts` by the actual category.

        The model treats such categories as missing, but their cells are not empty. `texts` has one
        row per table row from `start_index` on.
        """
        pattern = _("{column} = {value} (new answer)")
        for feature in (drift.feature for drift in self.feature_drifts if drift.unseen_categories):
            column = self.aligned_table[feature.source_name]
            for row, rank in np.argwhere(texts == format_feature_equation(feature, np.nan)):
                if (category := column.get_parsed_value(start_index + row)) is not None:
                    texts[row, rank] = pattern.format(column=feature.name, value=category)


def predict_batch(column_match: ColumnMatch, progress: Progress = NULL_PROGRESS) -> BatchPrediction:
    """Predict every row of the matched table, including rows that a training filter would drop.

    Raise `UserError` if a required column is missing or a probability is not finite.
    """
    predictor = column_match.predictor
    progress.report_fraction(0, _("Comparing the columns with training"))
    aligned_table = column_match.build_aligned_table()
    x = build_feature_matrix(predictor.features, aligned_table)
    feature_drifts = tuple(
        compute_feature_drift(
            predictor.features[index], predictor.feature_profiles[index], x[:, index], aligned_table
        )
        for index in progress.make_subrange(0.1, 0.3).track_items(range(x.shape[1]))
    )
    progress.report_fraction(0.3, _("Scoring"))
    probabilities = predictor.model.predict_proba(x, progress.make_subrange(0.3, 1))
    if not (is_finite := np.isfinite(probabilities).all(axis=1)).all():
        message = _("The model cannot score row {row} of {file}: a number in it is far too large.")
        row_number = column_match.table.get_file_row_number(int(is_finite.argmin()))
        raise UserError(message.format(row=format_count(row_number), file=column_match.table.name))
    return BatchPrediction(column_match, aligned_table, x, feature_drifts, probabilities)


def _find_unique_suffix(names: list[str], existing_names: set[str]) -> str:
    suffix, copy_number = "", 1
    while any(normalize_text(name + suffix) in existing_names for name in names):
        copy_number += 1
        suffix = f" ({copy_number})"
    return suffix
