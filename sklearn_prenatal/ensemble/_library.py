"""The members of an ensemble that is given none."""

from sklearn.base import BaseEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from .._validation import one_of


def default_library(task: str = "classification") -> list[tuple[str, BaseEstimator]]:
    """Return three general-purpose learners for numeric columns.

    They are a linear model and an additive spline model, in which a missing value counts as the
    mean, and a shallow tree.

    Parameters
    ----------
    task : {"classification", "regression"}, default="classification"
        The kind of learner.

    Returns
    -------
    list of (str, estimator)
        Members for an ensemble.

    See Also
    --------
    sklearn_prenatal.fetal.birth_weight_learners : Members that model fetal growth.

    Examples
    --------
    >>> from sklearn_prenatal.ensemble import default_library
    >>> [name for name, _ in default_library("regression")]
    ['linear', 'additive', 'tree']
    """
    one_of("classification", "regression").check("task", task)

    def linear(on: BaseEstimator) -> BaseEstimator:
        logistic = LogisticRegression(solver="newton-cholesky", tol=1e-8)
        imputer = SimpleImputer(keep_empty_features=True)
        return make_pipeline(imputer, on, Ridge() if task == "regression" else logistic)

    tree = DecisionTreeRegressor if task == "regression" else DecisionTreeClassifier
    return [
        ("linear", linear(StandardScaler())),
        ("additive", linear(SplineTransformer(n_knots=4))),
        ("tree", tree(min_weight_fraction_leaf=0.05, random_state=0)),
    ]
