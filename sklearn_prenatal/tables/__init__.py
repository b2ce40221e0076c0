"""The column vocabulary, and everything that reads a user's table."""

from ._as_of import AsOf
from ._cells import parse_gestational_age, parse_labels, parse_sex, read_labels
from ._covariates import covariate_names, encode_covariates, learn_covariates
from ._input import fitted_columns, input_names, read_input, repeated_id
from ._pivot import pivot_scans
from ._table import Table, as_frame
from ._vocabulary import MEASURES, column_name, dated_by, normalise, parse_name

# The other names serve the package's estimators, and may change.
__all__ = ["AsOf", "Table", "parse_gestational_age", "parse_sex", "pivot_scans"]
