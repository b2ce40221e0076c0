"""Functions of arrays that know nothing of estimators."""
