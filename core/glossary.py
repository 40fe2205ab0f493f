"""One-sentence definitions of technical terms, for tooltips, the Help menu and the report."""

from dataclasses import dataclass

from core.i18n import _


@dataclass(frozen=True)
class GlossaryEntry:
    name: str
    definition: str


def get_definition(key: str) -> str:
    """Return the translated definition of the glossary entry `key`."""
    return get_glossary()[key].definition


def get_glossary() -> dict[str, GlossaryEntry]:
    """Return all glossary entries by key, in the current language."""
    return {
        key: GlossaryEntry(*entry_fields)
        for key, entry_fields in (
            _get_data_terms() | _get_model_terms() | _get_metric_terms()
        ).items()
    }


def _get_data_terms() -> dict[str, tuple[str, str]]:
    return {
        "outcome": (_("Outcome"), _("The column whose answer the model learns to predict.")),
        "positive": (
            _("Class of interest"),
            _("The answer that you want to find, usually the rarer one."),
        ),
        "leak": (
            _("Leak"),
            _("A column that is filled in only after the outcome is known, and so gives it away."),
        ),
        "identifier": (
            _("Identifier"),
            _("A column that names a row, such as a customer number, and tells nothing about it."),
        ),
        "training": (_("Training rows"), _("The rows that the model learned from.")),
        "validation": (
            _("Validation rows"),
            _("Rows that were each scored by a copy of the model that had not learned from them."),
        ),
        "test": (
            _("Final test"),
            _("Rows that are locked away until every choice is made, for one last fair score."),
        ),
        "folds": (
            _("Folds (cross-validation)"),
            _("Equal parts of the rows, each held out in turn while the others train the model."),
        ),
        "stratified": (
            _("Stratified"),
            _("Drawn at random so that every part has the same mix of answers."),
        ),
        "blocks": (
            _("Blocks"),
            _("Stretches of adjacent rows that stay together, because neighbours are much alike."),
        ),
        "seed": (_("Seed"), _("A number that fixes the random choices, so that a run repeats.")),
        "weights": (
            _("Class weights"),
            _("Makes each row of a rare answer count for more while the model learns."),
        ),
        "smote": (
            _("Oversampling (SMOTE)"),
            _("Adds made-up training rows of a rare answer, each between two real ones."),
        ),
        "undersample": (
            _("Undersampling"),
            _("Drops training rows of the common answers until the answers are even."),
        ),
    }


def _get_model_terms() -> dict[str, tuple[str, str]]:
    return {
        "baseline": (
            _("Baseline"),
            _("Always guesses the commonest answer; a useful model must beat it."),
        ),
        "tuning": (_("Tuning"), _("Trying several settings and keeping those that score best.")),
        "overfitting": (
            _("Overfitting"),
            _("Learning the accidents of the training rows, and so doing worse on new ones."),
        ),
        "leaf": (_("Leaf"), _("A group at the end of a tree, where all rows get the same answer.")),
        "pruning": (_("Pruning"), _("Cutting off a branch, so that its rows form one leaf.")),
        "gini": (
            _("Gini index"),
            _("The chance that two rows drawn from a group have different answers."),
        ),
        "entropy": (_("Entropy"), _("How mixed a group's answers are, in bits; 0 is unmixed.")),
        "gain": (_("Information gain"), _("How much a question lowers the entropy.")),
        "gain_ratio": (
            _("Gain ratio"),
            _("Information gain, marked down for questions that make many small groups."),
        ),
        "stand_in": (
            _("Stand-in tree"),
            _("A small tree that imitates a larger model; it is not that model."),
        ),
        "permutation": (
            _("Permutation importance"),
            _("How much the score drops when a column is shuffled; it shows use, not cause."),
        ),
        "impurity": (
            _("Impurity importance"),
            _("How much a column's questions sorted the training rows; it favours many values."),
        ),
        "pdp": (
            _("Average effect (partial dependence)"),
            _("The average predicted chance when every row is given the same value in a column."),
        ),
        "ice": (
            _("One row's effect (ICE)"),
            _("How one row's predicted chance moves when only one column changes."),
        ),
        "shapley": (
            _("Contribution (Shapley value)"),
            _("A column's fair share of the gap between a row's prediction and the average."),
        ),
    }


def _get_metric_terms() -> dict[str, tuple[str, str]]:
    return {
        "threshold": (_("Threshold"), _("The predicted chance from which a row is flagged.")),
        "false_alarm": (
            _("False alarm"),
            _("A flagged row that is not of the class of interest (a false positive)."),
        ),
        "miss": (
            _("Miss"),
            _("A row of the class of interest that is not flagged (a false negative)."),
        ),
        "matrix": (
            _("Confusion matrix"),
            _("Counts the rows by their true answer and by the model's answer."),
        ),
        "accuracy": (_("Accuracy"), _("The share of rows that get the right answer.")),
        "balanced_accuracy": (
            _("Balanced accuracy"),
            _("The share of each class that gets the right answer, averaged over the classes."),
        ),
        "recall": (_("Recall"), _("The share of the class of interest that the model finds.")),
        "precision": (_("Precision"), _("The share of the flagged rows that are flagged rightly.")),
        "specificity": (
            _("Specificity"),
            _("The share of the other rows that are rightly left alone."),
        ),
        "f1": (_("F1"), _("One score from 0 to 1 that is high only if recall and precision are.")),
        "fbeta": (_("F-beta"), _("Like F1, but recall counts beta times as much as precision.")),
        "matthews_corrcoef": (
            _("MCC (Matthews correlation)"),
            _("How well the answers agree with the truth: 0 is guessing, 1 is perfect."),
        ),
        "spread": (
            _("Spread"),
            _("How much the score varies from fold to fold (its standard deviation)."),
        ),
        "roc_auc": (
            _("ROC AUC"),
            _("How often a row of interest outranks another: 0.5 is a coin toss, 1 is perfect."),
        ),
        "average_precision": (
            _("Average precision"),
            _("Precision averaged over every level of recall; it suits a rare class."),
        ),
        "log_loss": (
            _("Log loss"),
            _("A penalty that grows when the model is sure and wrong; lower is better."),
        ),
        "brier": (
            _("Brier score"),
            _("The average squared gap between chance and what happened; lower is better."),
        ),
        "lift": (
            _("Lift"),
            _("How many times commoner an answer is in a group than in all the rows."),
        ),
        "calibration": (
            _("Calibration"),
            _("Whether predicted chances come true as often as they say."),
        ),
        "interval": (
            _("95% CI (confidence interval)"),
            _("The range that a figure could plausibly take on other rows of the same kind."),
        ),
    }
