"""Splits the rows of a dataset into a test set and cross-validation folds."""

from dataclasses import dataclass

import numpy as np

from core.arrays import BoolArray, IntArray
from core.errors import UserError
from core.findings import Finding, Severity
from core.formatting import format_count, format_percent
from core.i18n import _, ngettext
from core.preprocessing.dataset import Dataset
from core.preprocessing.dependence import DependenceKind
from core.preprocessing.target_preprocessor import Strata
from core.splitting.dependence_text import make_evidence_findings
from core.splitting.split_config import DataSplitConfig
from core.splitting.split_suitability import check_split_suitability
from core.splitting.splitter import DEFAULT_FOLD_COUNT, Fold, Splitter
from core.splitting.splitter_setup import make_splitter

MAX_FOLD_COUNT = 20
MAX_REPEAT_COUNT = 10
MAX_TEST_FRACTION = 0.5
MIN_ROWS_FOR_TEST_SET = 50
MIN_CLASS_ROWS_FOR_TEST_SET = 10
MAX_LEAVE_ONE_OUT_FOLDS = 200
SINGLE_FOLD_MIN_ROWS = 50_000
"""Above this training row count, one fold with `SINGLE_FOLD_MIN_POSITIVES` positives suffices."""
SINGLE_FOLD_MIN_POSITIVES = 500


@dataclass(frozen=True, eq=False)
class Split:
    """The training rows, the test rows and the folds of each cross-validation repeat."""

    config: DataSplitConfig
    """The config with its method resolved."""
    splitter: Splitter
    train_indices: IntArray
    test_indices: IntArray
    repeats: tuple[tuple[Fold, ...], ...]
    findings: tuple[Finding, ...] = ()
    dependence_kind: DependenceKind | None = None
    """The kind of the recipe's dependence, if the split is by that dependence's column."""

    @property
    def folds(self) -> tuple[Fold, ...]:
        """The folds of the first repeat, whose validation predictions are displayed."""
        return self.repeats[0]

    @property
    def all_folds(self) -> tuple[Fold, ...]:
        return tuple(fold for repeat in self.repeats for fold in repeat)

    def format_summary(self) -> str:
        """Return the fold count and the test fraction as translated text."""
        fold_count, test_count = len(self.folds), len(self.test_indices)
        if not test_count:
            return ngettext("{n} fold; none locked", "{n} folds; none locked", fold_count).format(
                n=fold_count
            )
        percent_text = format_percent(test_count / (test_count + len(self.train_indices)))
        template = ngettext("{n} fold; {share} locked", "{n} folds; {share} locked", fold_count)
        return template.format(n=fold_count, share=percent_text)


def split_rows(
    dataset: Dataset,
    strata: Strata,
    split_config: DataSplitConfig,
    is_from_test_file: BoolArray | None = None,
) -> Split:
    """Return the split that `split_config` specifies, or the closest one that the data allows.

    `Split.findings` explains the deviations. If `is_from_test_file` is given, it is the mask of the
    test rows.
    """
    _validate_config(split_config)
    split_config = split_config.resolve_method(dataset.recipe)
    findings = make_evidence_findings(dataset.recipe.dependence, dataset.target_name)
    splitter = make_splitter(dataset, strata, split_config, is_from_test_file, findings)
    row_indices = np.arange(len(strata.ids))
    findings += check_split_suitability(dataset, split_config, splitter)
    if is_from_test_file is None:
        is_test = _make_test_mask(strata, split_config, splitter, findings)
        train_indices = row_indices[~is_test]
    else:
        is_test = is_from_test_file
        train_indices = row_indices[~is_test]
        _add_overlap_findings(splitter, is_test, findings)
    repeats = _make_repeated_folds(strata, split_config, splitter, train_indices, findings)
    kind = split_config.get_dependence_kind(dataset.recipe)
    return Split(
        split_config, splitter, train_indices, row_indices[is_test], repeats, tuple(findings), kind
    )


def _validate_config(split_config: DataSplitConfig) -> None:
    if not 0 <= split_config.test_fraction <= MAX_TEST_FRACTION:
        message = _("The test share must be from 0 to {most}.")
        raise UserError(message.format(most=MAX_TEST_FRACTION))
    if split_config.fold_count is not None and not 2 <= split_config.fold_count <= MAX_FOLD_COUNT:
        raise UserError(
            _("The number of folds must be from 2 to {most}.").format(most=MAX_FOLD_COUNT)
        )
    if not 1 <= split_config.repeat_count <= MAX_REPEAT_COUNT:
        message = _("The number of repeats must be from 1 to {most}.")
        raise UserError(message.format(most=MAX_REPEAT_COUNT))
    if not 0 <= split_config.seed < 2**31:
        raise UserError(
            _("The seed must be from 0 to {most}.").format(most=format_count(2**31 - 1))
        )


def _find_second_largest_class(strata: Strata, row_indices: IntArray) -> tuple[str, int]:
    """Return the label and row count of the second largest stratum in `row_indices`.

    Classification needs two classes, so this count limits the split.
    """
    counts = np.bincount(strata.ids[row_indices], minlength=len(strata.labels))
    stratum_id = np.argsort(counts, kind="stable")[-2]
    return strata.labels[stratum_id], int(counts[stratum_id])


def _make_test_mask(
    strata: Strata, split_config: DataSplitConfig, splitter: Splitter, findings: list[Finding]
) -> BoolArray:
    row_indices = np.arange(len(strata.ids))
    if not split_config.test_fraction:
        return np.zeros(len(row_indices), bool)
    label, minority_count = _find_second_largest_class(strata, row_indices)
    if len(row_indices) < MIN_ROWS_FOR_TEST_SET:
        message = _("With only {rows} rows, none are locked: every row is needed for learning.")
    elif minority_count < MIN_CLASS_ROWS_FOR_TEST_SET:
        message = _(
            "With only {few} of “{label}”, no rows are locked: all are needed for learning."
        )
    else:
        is_test = splitter.make_holdout_mask(
            row_indices, split_config.test_fraction, split_config.seed
        )
        if is_test.any():
            if strata.required_id not in strata.ids[is_test]:
                message = _("No locked row is “{label}”, so the final test can say little.")
                text = message.format(label=strata.labels[strata.required_id])
                findings.append(Finding("split", None, text, Severity.WARNING))
            return is_test
        message = _(
            "No rows are locked, because there are too few groups or times to set one aside."
        )
    findings.append(
        _make_split_finding(
            message.format(
                rows=format_count(len(row_indices)), few=format_count(minority_count), label=label
            )
        )
    )
    return np.zeros(len(row_indices), bool)


def _add_overlap_findings(splitter: Splitter, is_test: BoolArray, findings: list[Finding]) -> None:
    times = splitter.times
    if times is not None and (early_count := int((times[is_test] < times[~is_test].max()).sum())):
        message = ngettext(
            "{rows} row of the test file is earlier than the latest training row, so it cannot show"
            " how a model does on later rows.",
            "{rows} rows of the test file are earlier than the latest training row, so they cannot"
            " show how a model does on later rows.",
            early_count,
        )
        text = message.format(rows=format_count(early_count))
        findings.append(Finding("overlap", None, text, Severity.WARNING))
    if splitter.group_ids is None:
        return
    if overlap_count := int(
        np.isin(splitter.group_ids[is_test], splitter.group_ids[~is_test]).sum()
    ):
        message = ngettext(
            "{rows} row of the test file repeats a training row or its group, which flatters the"
            " final test.",
            "{rows} rows of the test file repeat a training row or its group, which flatters the"
            " final test.",
            overlap_count,
        )
        findings.append(
            Finding(
                "overlap", None, message.format(rows=format_count(overlap_count)), Severity.WARNING
            )
        )


def _make_repeated_folds(
    strata: Strata,
    split_config: DataSplitConfig,
    splitter: Splitter,
    row_indices: IntArray,
    findings: list[Finding],
) -> tuple[tuple[Fold, ...], ...]:
    label, minority_count = _find_second_largest_class(strata, row_indices)
    if minority_count < 2:
        message = _(
            "Validation needs at least 2 training rows of each of two classes, but “{label}” has"
            " {few}."
        )
        raise UserError(message.format(label=label, few=format_count(minority_count)))
    if split_config.is_leave_one_out:
        unit_count = (
            len(row_indices)
            if splitter.group_ids is None
            else len(np.unique(splitter.group_ids[row_indices]))
        )
        if splitter.times is None and 1 < unit_count <= MAX_LEAVE_ONE_OUT_FOLDS:
            return (splitter.make_leave_one_out_folds(row_indices),)
        message = _(
            "Leave-one-out takes 2 to {most} rows or groups, and no split by time, so ordinary"
            " folds are used."
        )
        findings.append(_make_split_finding(message.format(most=MAX_LEAVE_ONE_OUT_FOLDS)))
    fold_count = split_config.fold_count or DEFAULT_FOLD_COUNT
    if minority_count < fold_count:
        message = _(
            "Only {few} training rows are “{label}”, so there are {few} folds, not {wanted}."
        )
        findings.append(
            _make_split_finding(message.format(few=minority_count, label=label, wanted=fold_count))
        )
        fold_count = minority_count
    seeds = range(
        split_config.seed,
        split_config.seed + (split_config.repeat_count if splitter.times is None else 1),
    )
    repeats = tuple(splitter.make_folds(row_indices, fold_count, seed) for seed in seeds)
    if not all(repeats):
        message = _("The rows fall into too few groups or times to hold some out for validation.")
        raise UserError(message)
    if (actual_fold_count := len(repeats[0])) < fold_count:
        message = ngettext(
            "There are so few groups or times that they fill {made} fold, not {wanted}.",
            "There are so few groups or times that they fill {made} folds, not {wanted}.",
            actual_fold_count,
        )
        findings.append(
            _make_split_finding(message.format(made=actual_fold_count, wanted=fold_count))
        )
    if deficient_fold_count := sum(
        strata.required_id not in strata.ids[fold.validation_indices] for fold in repeats[0]
    ):
        message = ngettext(
            "{n} fold has no “{label}” to validate on. It cannot show how well that class is"
            " ranked.",
            "{n} folds have no “{label}” to validate on. They cannot show how well that class is"
            " ranked.",
            deficient_fold_count,
        )
        findings.append(
            _make_split_finding(
                message.format(n=deficient_fold_count, label=strata.labels[strata.required_id])
            )
        )
    last_fold = repeats[0][-1]
    has_enough_positives = (
        strata.ids[last_fold.validation_indices] == strata.required_id
    ).sum() >= SINGLE_FOLD_MIN_POSITIVES
    if (
        split_config.fold_count is None
        and split_config.repeat_count == 1
        and len(row_indices) > SINGLE_FOLD_MIN_ROWS
        and has_enough_positives
    ):
        message = _("The table is large, so one fold of {rows} rows is enough to validate on.")
        findings.append(
            _make_split_finding(
                message.format(rows=format_count(len(last_fold.validation_indices)))
            )
        )
        return ((last_fold,),)
    return repeats


def _make_split_finding(message: str) -> Finding:
    return Finding("split", None, message)
