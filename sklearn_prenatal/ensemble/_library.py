"""The members of an ensemble that is given none."""

from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


def default_library(task: str = "classification") -> list[tuple[str, BaseEstimator]]:
    """Return three general-purpose learners for complete numeric columns.

    They are a linear model, an additive spline model and a shallow tree.

    Parameters
    ----------
    task : {"classification", "regression"}, default="classification"
        The kind of learner.

    Returns
    -------
    list of (str, estimator)
        Members for an ensemble.

    Examples
    --------
    >>> from sklearn_prenatal.ensemble import default_library
    >>> [name for name, _ in default_library("regression")]
    ['linear', 'additive', 'tree']
    """
    if task not in ("classification", "regression"):
        raise ValueError(f"task must be 'classification' or 'regression', not {task!r}.")

    def linear() -> BaseEstimator:
        if task == "regression":
            return Ridge()
        return LogisticRegression(solver="newton-cholesky", tol=1e-8)

    tree = DecisionTreeRegressor if task == "regression" else DecisionTreeClassifier
    return [
        ("linear", make_pipeline(StandardScaler(), linear())),
        ("additive", make_pipeline(SplineTransformer(n_knots=4), linear())),
        ("tree", tree(min_weight_fraction_leaf=0.05, random_state=0)),
    ]
