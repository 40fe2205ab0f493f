"""The registry of learners, ordered from most to least interpretable."""

from core.learners.base import Learner
from core.learners.cart import CartLearner
from core.learners.gradient_boosting import GradientBoostingLearner
from core.learners.id3_c45 import C45Learner, Id3Learner
from core.learners.logistic_regression import LogisticRegressionLearner
from core.learners.mlp import MlpLearner
from core.learners.random_forest import RandomForestLearner
from core.learners.svm import SvmLearner

LEARNERS: dict[str, Learner] = {
    learner.name: learner
    for learner in (
        CartLearner(),
        Id3Learner(),
        C45Learner(),
        LogisticRegressionLearner(),
        RandomForestLearner(),
        GradientBoostingLearner(),
        SvmLearner(),
        MlpLearner(),
    )
}
