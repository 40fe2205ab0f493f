"""A fitted model with the metadata needed to predict on new data, and no training rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from core.arrays import FloatArray
from core.data_checks.drift import FeatureProfile, build_feature_profiles
from core.evaluation.decision_rule import DecisionRule
from core.evaluation.metrics import Metric
from core.inspection.shapley import make_synthetic_background
from core.io.column_names import get_custom_names
from core.io.table import ParseSpec
from core.models.model import Model
from core.preprocessing.features import Feature
from core.preprocessing.target import TargetEncoding
from core.project.project import Project


@dataclass(frozen=True, eq=False)
class Predictor:
    """The content of a model-only file, and the input of batch prediction and the exports."""

    features: tuple[Feature, ...]
    target_name: str
    classes: tuple[str, ...]
    model: Model
    decision_rule: DecisionRule
    title: str
    name: str
    """The result's name in its project."""
    learner_name: str
    feature_profiles: tuple[FeatureProfile, ...]
    """The training distribution of each feature."""
    training_row_count: int
    trained_at: str
    """The timestamp of the run, in ISO 8601 format."""
    target_encoding: TargetEncoding
    background: FloatArray
    """Synthetic rows that resemble the training rows: the baseline of the reason codes."""
    bin_edges: tuple[float, ...]
    validation_auc: float | None
    """None for a manually edited tree, which is not cross-validated."""
    manual_column_names: Mapping[str, str] = field(default_factory=dict)
    """Each user-assigned column name of a headerless file, mapped to its default name."""

    @classmethod
    def from_project(cls, project: Project) -> "Predictor":
        """Return the predictor of the selected result, with its decision rule."""
        dataset, result = project.dataset, project.result
        used_names = {source.name for feature in dataset.features for source in feature.sources}
        used_names.add(dataset.recipe.target_name)
        return cls(
            dataset.features,
            dataset.target_name,
            dataset.classes,
            result.model,
            project.decision_rule,
            result.get_title(),
            result.name,
            result.learner_name,
            build_feature_profiles(dataset, result.train_indices),
            len(result.train_indices),
            project.history[project.run_index].timestamp,
            dataset.target_encoding,
            make_synthetic_background(
                result.model, dataset.features, dataset.x[result.train_indices]
            ),
            project.policy.bin_edges,
            result.validation.compute_score(Metric()) if result.is_cross_validated else None,
            {
                name: default_name
                for name, default_name in get_custom_names(dataset.table).items()
                if name in used_names
            },
        )

    @property
    def parse_specs(self) -> dict[str, ParseSpec]:
        """The parse spec of each required column, by name."""
        return {
            source.name: source.parse_spec
            for feature in self.features
            for source in feature.sources
        }
