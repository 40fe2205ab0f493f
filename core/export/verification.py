"""Verifies an export against its model, on the training file's raw cells, before it is written."""

from dataclasses import dataclass

import numpy as np

from core.arrays import BoolArray, IntArray, sample_rows
from core.errors import UserError
from core.export.context import ExportContext
from core.export.runners import ExportRunner
from core.export.verification_data import CellValue, VerificationData, find_matching_rows
from core.formatting import format_count
from core.i18n import _, ngettext
from core.progress import NULL_PROGRESS, Progress

_MAX_PROBED_ROWS = 30
_MAX_PROBED_CELLS = 100_000
_MAX_EXAMPLES = 3
_MAX_EXAMPLE_LENGTH = 40


@dataclass(frozen=True)
class VerificationResult:
    """The row counts of a successful verification."""

    real_row_count: int
    edge_case_count: int
    table_row_count: int
    rejected_count: int = 0
    """The number of real rows whose raw cells cause an error or no prediction."""
    examples: tuple[tuple[str, str], ...] = ()
    """Examples of such cells, as `(column_name, cell)` pairs."""

    def describe_agreement(self) -> list[str]:
        """Return sentences on how many rows match the model and how many were rejected."""
        if not self.real_row_count:
            message = _(
                "It agrees with the model on {hard} of {hard} made-up rows, with blanks, unseen"
                " answers and values right on a cut."
            )
        elif self.real_row_count < self.table_row_count:
            message = _(
                "It agrees with the model on {agreeing} of {real} rows drawn from the {rows}, and"
                " on {hard} hard ones (blanks, unseen answers, values right on a cut)."
            )
        else:
            message = _(
                "It agrees with the model on {agreeing} of {real} rows, and on {hard} hard ones"
                " (blanks, unseen answers, values right on a cut)."
            )
        counts = {
            "real": self.real_row_count,
            "hard": self.edge_case_count,
            "rows": self.table_row_count,
        }
        counts["agreeing"] = self.real_row_count - self.rejected_count
        summary = message.format(**{name: format_count(value) for name, value in counts.items()})
        return [summary, *self.describe_rejected()]

    def describe_rejected(self) -> list[str]:
        """Return sentences on the rejected rows, with examples; empty if there are none."""
        if not self.rejected_count:
            return []
        message = ngettext(
            "{rejected} of the {real} rows that were tried has a cell that this form cannot read"
            " with certainty, so it gets an error or no prediction.",
            "{rejected} of the {real} rows that were tried have a cell that this form cannot read"
            " with certainty, so they get an error or no prediction.",
            self.rejected_count,
        )
        advice = _(
            "Rewrite such a cell as a plain number or as a date like 2024-04-03, or empty it."
        )
        summary = message.format(
            rejected=format_count(self.rejected_count), real=format_count(self.real_row_count)
        )
        return [summary, *_describe_examples(self.examples), advice]


def verify_export(
    context: ExportContext,
    verification_data: VerificationData,
    runner: ExportRunner,
    progress: Progress = NULL_PROGRESS,
) -> VerificationResult:
    """Run an export through `runner`, and compare its predictions with the model's.

    Raise UserError if a row is neither predicted as by the model nor rejected, or if no row
    matches.
    """
    is_match, is_rejected = _compare_predictions(
        context, verification_data.with_raw_cells(), runner, progress.make_subrange(0, 0.8)
    )
    is_mismatch = ~(is_match | is_rejected) if is_match.any() else ~is_match
    rejected_indices = np.flatnonzero(is_rejected[: verification_data.real_row_count])
    if len(rejected_indices):
        # With parsed cells instead of raw ones, these rows still verify the model's arithmetic.
        retry_masks = _compare_predictions(
            context,
            verification_data.take_rows(rejected_indices),
            runner,
            progress.make_subrange(0.8, 1),
        )
        is_mismatch[rejected_indices] |= ~np.logical_or(*retry_masks)
    if len(mismatch_indices := np.flatnonzero(is_mismatch)):
        message = _(
            "Nothing was written, because the export differs from the model on {differing} of"
            " {rows} rows. Try another form, or score the file here."
        )
        real_indices = mismatch_indices[
            (mismatch_indices < verification_data.real_row_count) & ~is_rejected[mismatch_indices]
        ]
        examples = _find_examples(context, verification_data, runner, real_indices)
        # A repair that depends on the entire column is the only cause that the user can remove.
        causes = [
            finding.message
            for finding in (context.table.findings if context.table else ())
            if finding.code == "swapped-dates" and finding.column in dict(examples)
        ]
        summary = message.format(
            differing=format_count(len(mismatch_indices)),
            rows=format_count(verification_data.row_count),
        )
        raise UserError(" ".join([summary, *_describe_examples(examples), *causes]))
    return VerificationResult(
        verification_data.real_row_count,
        int(is_match[verification_data.real_row_count :].sum()),
        context.table.row_count if context.table else 0,
        len(rejected_indices),
        _find_examples(context, verification_data, runner, rejected_indices),
    )


def _compare_predictions(
    context: ExportContext,
    verification_data: VerificationData,
    runner: ExportRunner,
    progress: Progress,
) -> tuple[BoolArray, BoolArray]:
    """Return the row masks `(is_match, is_rejected)`. A rejected row has no prediction."""
    probabilities, predicted_labels = runner(verification_data, progress)
    is_rejected = np.array([label is None for label in predicted_labels]) & np.isnan(
        probabilities
    ).all(axis=1)
    return find_matching_rows(
        verification_data, context, probabilities, predicted_labels
    ), is_rejected


def _find_examples(
    context: ExportContext,
    verification_data: VerificationData,
    runner: ExportRunner,
    row_indices: IntArray,
) -> tuple[tuple[str, str], ...]:
    """Return `(column_name, raw_cell)` pairs that alone make one of `row_indices` fail to match."""
    column_count = len(verification_data.cells)
    sampled_indices = sample_rows(
        row_indices, int(np.clip(_MAX_PROBED_CELLS // column_count**2, 1, _MAX_PROBED_ROWS))
    )
    # Each row is run with parsed cells, and then with one raw cell at a time.
    probes = [
        (row, name)
        for row in sampled_indices.tolist()
        for name in (None, *verification_data.raw_cells)
    ]
    if not probes:
        return ()
    probe_data = verification_data.take_rows(np.array([row for row, _name in probes]))
    for index, (row, name) in enumerate(probes):
        if name is not None:
            probe_data.cells[name][index] = verification_data.raw_cells[name][row]
    is_match = dict(
        zip(
            probes,
            _compare_predictions(context, probe_data, runner, NULL_PROGRESS)[0].tolist(),
            strict=True,
        )
    )
    examples: dict[str, CellValue] = {}
    for row, name in probes:
        if name is not None and is_match[row, None] and not is_match[row, name]:
            examples.setdefault(name, verification_data.raw_cells[name][row])
    truncated_examples = (
        (name, " ".join(str(cell).split())[:_MAX_EXAMPLE_LENGTH]) for name, cell in examples.items()
    )
    return tuple(truncated_examples)[:_MAX_EXAMPLES]


def _describe_examples(examples: tuple[tuple[str, str], ...]) -> list[str]:
    message = _("One such cell is “{cell}” in the column “{column}”.")
    return [message.format(column=column, cell=cell) for column, cell in examples]
