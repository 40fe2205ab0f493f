"""Registry of the sample datasets. Imports are deferred, because it is listed at startup."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from core.i18n import _

if TYPE_CHECKING:
    from core.io.table import Table


@dataclass(frozen=True)
class SampleDataset:
    """The metadata of a built-in sample dataset."""

    key: str
    title: str
    description: str
    attribution: str
    target_name: str
    is_classroom: bool = False
    """Whether this is a textbook dataset, which opens configured for ID3 with no test set."""

    def load_table(self) -> "Table":
        """Load the dataset as a `Table`."""
        from core.io.loader import build_table_from_columns
        from core.io.sample_data import load_sample_columns

        columns = load_sample_columns(self.key, self.target_name)
        return replace(build_table_from_columns(columns, self.title), sample_key=self.key)


def list_samples() -> tuple[SampleDataset, ...]:
    """Return all sample datasets, with translated titles and descriptions."""
    return (
        SampleDataset(
            "churn",
            _("Customer churn (made up)"),
            _("Which of 3,000 customers left? With blanks, categories and an identifier."),
            _("Made up by Branchwise. These are not real people."),
            "Churn",
        ),
        SampleDataset(
            "cancer",
            _("Breast cancer"),
            _("Is a tumour malignant? 30 measurements of 569 biopsies."),
            _("Wolberg, Street and Mangasarian, via scikit-learn."),
            "diagnosis",
        ),
        SampleDataset(
            "iris",
            _("Iris flowers"),
            _("Which of three species? Four measurements of 150 flowers."),
            _("Anderson (1935) and Fisher (1936), via scikit-learn."),
            "species",
        ),
        SampleDataset(
            "wine",
            _("Wine"),
            _("Which of three cultivars? The chemistry of 178 Italian wines."),
            _("Forina and others, PARVUS, via scikit-learn."),
            "cultivar",
        ),
        SampleDataset(
            "weather",
            _("Weather (classroom)"),
            _("Is it a day to play? The 14 days that introduced ID3."),
            _("Quinlan, Induction of Decision Trees (1986)."),
            "play",
            is_classroom=True,
        ),
        SampleDataset(
            "watermelon",
            _("Watermelons (classroom)"),
            _("Is the melon good? The textbook's 17 melons, in Chinese."),
            _("Zhou Zhihua, Machine Learning (2016), table 4.1."),
            "好瓜",
            is_classroom=True,
        ),
    )


def get_sample_dataset(key: str) -> SampleDataset:
    """Return the sample dataset with the given `key`."""
    return next(sample for sample in list_samples() if sample.key == key)
