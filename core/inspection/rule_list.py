"""The sorted list of a tree's rules, with filtering and summary text."""

from dataclasses import dataclass

import numpy as np

from core.arrays import IntArray
from core.evaluation.confidence_intervals import compute_wilson_interval
from core.evaluation.confusion_counts import format_class_label
from core.formatting import format_count, format_percent
from core.i18n import _, ngettext
from core.inspection.annotated_tree import AnnotatedTree
from core.inspection.notable_nodes import MIN_RELIABLE_ROWS
from core.inspection.rules import TreeRule
from core.inspection.tree_text import describe_refutation


@dataclass(frozen=True)
class RuleFilter:
    """The criteria that a rule must meet to be listed."""

    text: str = ""
    predicted_label: str | None = None
    min_row_count: float = 0
    min_rate: float = 0
    min_lift: float = 0

    def accepts_rule(self, rule: TreeRule) -> bool:
        """Return whether `rule` meets every criterion except `text`."""
        # A rule without rows has a NaN rate and lift, and passes only if their minimums are 0.
        return (
            self.predicted_label in (None, rule.predicted_label)
            and rule.row_count >= self.min_row_count
            and (not self.min_rate or rule.rate >= self.min_rate)
            and (not self.min_lift or rule.lift >= self.min_lift)
        )


@dataclass(frozen=True, eq=False)
class RuleList:
    """The rules of `annotated_tree` in display order, with the text of each."""

    annotated_tree: AnnotatedTree
    rules: list[TreeRule]
    rule_texts: list[str]

    @classmethod
    def from_rules(cls, annotated_tree: AnnotatedTree, rules: list[TreeRule]) -> "RuleList":
        """Return `rules` by descending shrunk rate, with those that have low support last."""
        sorted_rules = sorted(
            rules,
            key=lambda rule: (
                rule.has_low_support,
                *-np.nan_to_num([rule.shrunk_rate, rule.rate, rule.row_count]),
            ),
        )
        return cls(annotated_tree, sorted_rules, [rule.format_text() for rule in sorted_rules])

    def select_strongest(self, max_count: int) -> list[TreeRule]:
        """Return up to `max_count` rules whose shrunk rate exceeds the average of their class.

        They are sorted by the lower confidence bound of that rate. Without a single focus class
        they are sorted by `positive_count`, so that the large classes are covered.
        """

        def score_rule(rule: TreeRule) -> float:
            if not self.annotated_tree.has_single_focus_class:
                return rule.positive_count
            return compute_wilson_interval(rule.shrunk_rate * rule.row_count, rule.row_count)[0]

        average_rates = self.annotated_tree.average_rates + 1e-9
        above_average = [rule for rule in self.rules if rule.shrunk_rate > average_rates[rule.leaf]]
        return sorted(above_average, key=score_rule, reverse=True)[:max_count]

    def filter_rules(self, rule_filter: RuleFilter) -> IntArray:
        """Return the indices of the rules that pass `rule_filter`. Text matching ignores case."""
        query = rule_filter.text.strip().casefold()
        pairs = enumerate(zip(self.rules, self.rule_texts, strict=True))
        return np.array(
            [
                index
                for index, (rule, text) in pairs
                if rule_filter.accepts_rule(rule) and query in text.casefold()
            ],
            np.int64,
        )

    def format_headline(self) -> str:
        """Return a summary of the rules' coverage or accuracy, or a caveat if they are
        unconfirmed.
        """
        annotated_tree, total_text = self.annotated_tree, format_count(len(self.rules))
        if refutation := describe_refutation(annotated_tree):
            return refutation
        if not annotated_tree.has_single_focus_class:
            return self._describe_accuracy()
        positive_rules = [rule for rule in self.rules if rule.predicted_label == rule.focus_label]
        label = format_class_label(
            annotated_tree.dataset, annotated_tree.decision_rule.positive_class
        )
        if not positive_rules:
            return _("No rule predicts {label} at this threshold.").format(label=label)
        pattern = ngettext(
            "{n} rule of {total} predicts {label}."
            " Its {rows} training rows hold {hits} of the {cases} cases.",
            "{n} of the {total} rules predict {label}."
            " Their {rows} training rows hold {hits} of the {cases} cases.",
            len(positive_rules),
        )
        return pattern.format(
            n=format_count(len(positive_rules)),
            total=total_text,
            label=label,
            rows=format_count(sum(rule.row_count for rule in positive_rules)),
            hits=format_count(sum(rule.positive_count for rule in positive_rules)),
            cases=format_count(annotated_tree.positive_counts[0]),
        )

    def _describe_accuracy(self) -> str:
        correct_count, row_count = (
            sum(rule.positive_count for rule in self.rules),
            int(self.annotated_tree.row_counts[0]),
        )
        pattern = ngettext(
            "{n} rule gives the right answer for {right} of its {rows} training rows ({share}).",
            "{n} rules give the right answer for {right} of their {rows} training rows ({share}).",
            len(self.rules),
        )
        if test_row_count := sum(rule.test_row_count or 0 for rule in self.rules):
            correct_count, row_count = (
                sum(rule.test_positive_count for rule in self.rules),
                test_row_count,
            )
            pattern = ngettext(
                "{n} rule gives the right answer for {right} of {rows} final test rows ({share}).",
                "{n} rules give the right answer for {right} of {rows} final test rows ({share}).",
                len(self.rules),
            )
        placeholders = {
            "right": format_count(correct_count),
            "rows": format_count(row_count),
            "share": format_percent(correct_count / row_count),
        }
        return pattern.format(n=format_count(len(self.rules)), **placeholders)

    def describe_selection(self, rule_indices: IntArray) -> str:
        """Return a sentence on the number of `rule_indices` and the fraction of rows they cover."""
        if not len(rule_indices):
            return _("No rule passes these filters.")
        pattern = _("Rules shown: {n} of {total}, for {share} of the rows.")
        if any(self.rules[index].has_low_support for index in rule_indices):
            pattern = _(
                "Rules shown: {n} of {total}, for {share} of the rows."
                " △ marks fewer than {few} rows."
            )
        row_fraction = (
            sum(self.rules[index].row_count for index in rule_indices)
            / self.annotated_tree.row_counts[0]
        )
        return pattern.format(
            n=format_count(len(rule_indices)),
            total=format_count(len(self.rules)),
            share=format_percent(row_fraction),
            few=format_count(MIN_RELIABLE_ROWS),
        )

    def describe_test_rate(self, rule: TreeRule) -> str:
        """Return a sentence on the test set rate of `rule`, or on why there is none."""
        if not len(self.annotated_tree.result.test_indices):
            return _("No rows were kept from this tree, so go by the shrunk rate.")
        if rule.test_row_count is None:
            return _("Its rate on the locked rows shows once the final test is open.")
        if not rule.test_row_count:
            return _("No row of the final test meets this rule.")
        low, high = rule.test_interval
        pattern = _("{hits} of {rows} final test rows are {label}: {rate} (95% CI {low}–{high}).")
        return pattern.format(
            hits=format_count(rule.test_positive_count),
            rows=format_count(rule.test_row_count),
            label=rule.focus_label,
            rate=format_percent(rule.test_rate),
            low=format_percent(low),
            high=format_percent(high),
        )
