"""Source code of the pandas and scikit-learn baseline scripts, which use every CPU core.

A script reads its table from `sys.argv[1]`, and saves or loads its model at `sys.argv[2]`.
"""

READER_EXPRESSIONS = {
    ".csv": "pandas.read_csv(sys.argv[1])",
    ".parquet": "pandas.read_parquet(sys.argv[1])",
    ".xlsx": "pandas.read_excel(sys.argv[1], engine='calamine')",
    ".sav": "pandas.read_spss(sys.argv[1])",
    ".dta": "pandas.read_stata(sys.argv[1])",
}

_PREPARE_DATA_SOURCE = """
import sys, joblib, pandas
from sklearn.model_selection import cross_val_score, train_test_split
table = pandas.read_csv(sys.argv[1])
X, y = table.drop(columns="outcome"), table.outcome.astype("category").cat.codes
for name in X.select_dtypes(exclude="number"):
    X[name] = X[name].astype("category").cat.codes
X = X.fillna(X.median())
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)
"""
_ADD_SCALER_SOURCE = """
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
model = make_pipeline(StandardScaler(), model)
"""
MODEL_SOURCES = {
    "tree": "from sklearn.tree import DecisionTreeClassifier as M; model = M()",
    "logistic": "from sklearn.linear_model import LogisticRegression as M; model = M()"
    + _ADD_SCALER_SOURCE,
    "forest": "from sklearn.ensemble import RandomForestClassifier as M; model = M(n_jobs=-1)",
    "boosting": "from sklearn.ensemble import HistGradientBoostingClassifier as M; model = M()",
    "svm": "from sklearn.svm import SVC as M; model = M(probability=True)" + _ADD_SCALER_SOURCE,
    "neural": "from sklearn.neural_network import MLPClassifier as M; model = M(32)"
    + _ADD_SCALER_SOURCE,
}


def make_read_script(suffix):
    return f"import sys, pandas; {READER_EXPRESSIONS[suffix]}"


def make_single_tree_script():
    return f"{_PREPARE_DATA_SOURCE}{MODEL_SOURCES['tree']}\nmodel.fit(X_train, y_train)"


def make_cross_validation_script(*model_names):
    """Return a script that runs 5-fold cross-validation and a final fit of each untuned model.

    The last model of `model_names` remains in the saved file.
    """
    fit_source = """
cross_val_score(model, X_train, y_train, scoring="roc_auc_ovr", n_jobs=-1)
joblib.dump(model.fit(X_train, y_train), sys.argv[2])
"""
    return _PREPARE_DATA_SOURCE + "".join(MODEL_SOURCES[name] + fit_source for name in model_names)


def make_search_script(model_name, param_grid, search_strategy="grid"):
    search_expression = {
        "grid": "GridSearchCV(model, grid, **search_options)",
        "random": "RandomizedSearchCV(model, grid, n_iter=20, **search_options)",
        "halving": "HalvingGridSearchCV(model, grid, **search_options)",
    }[search_strategy]
    return f"""{_PREPARE_DATA_SOURCE}{MODEL_SOURCES[model_name]}
from sklearn.experimental import enable_halving_search_cv
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, RandomizedSearchCV
grid, search_options = {param_grid}, dict(scoring="roc_auc", n_jobs=-1)
model.set_params(**({{"early_stopping": False}} if "max_iter" in grid else {{}}))
{search_expression}.fit(X_train, y_train)
"""


def make_prediction_script():
    return f"""{_PREPARE_DATA_SOURCE}
table["p"] = joblib.load(sys.argv[2]).predict_proba(X)[:, 1]
table.to_csv(sys.argv[2] + ".csv", index=False)
"""
