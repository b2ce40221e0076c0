"""The input layer: everything that reads a user's file, table, names, cells or labels."""

from ._ages import AgeFormat, parse_gestational_age
from ._as_of import AsOf
from ._categories import (
    as_column,
    parse_labels,
    parse_sex,
    ranks_of,
    read_scores,
    read_yes_no,
    tidy_labels,
)
from ._covariates import Encoding, covariate_names, encode_covariates, learn_covariates
from ._describe import describe_columns
from ._files import read_table
from ._input import (
    as_table,
    fitted_columns,
    input_names,
    read_input,
    repeated_id,
    scan_pairs,
    subject_ids,
)
from ._names import is_known, normalise, parse_name, role_of
from ._pivot import pivot_scans
from ._reading import CENSORED, Fault
from ._scores import TableClassifierMixin, r2_where_known
from ._table import Table, abridged, as_frame
from ._targets import (
    as_labels,
    check_aligned,
    find_case,
    find_unaffected,
    is_unaffected,
    number_groups,
    read_classes,
    read_target,
)
from ._vocabulary import DATES, DOPPLER, MEASURES, SERUM_MARKERS, column_name, dated_by

# The other names serve the package's estimators, and may change.
__all__ = [
    "AsOf",
    "Table",
    "describe_columns",
    "parse_gestational_age",
    "parse_sex",
    "pivot_scans",
    "read_table",
]
