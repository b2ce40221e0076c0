"""Parameter sets: published, typed, saved as JSON, or learned from labelled pregnancies."""

from ._learning import learn_parameters
from ._schema import RISK, check_parameters
from ._sets import (
    PUBLISHED,
    gaussian_parameters,
    given_parameters,
    load_parameters,
    provenance,
    published_parameters,
    save_parameters,
)

__all__ = [
    "PUBLISHED",
    "RISK",
    "check_parameters",
    "gaussian_parameters",
    "given_parameters",
    "learn_parameters",
    "load_parameters",
    "provenance",
    "published_parameters",
    "save_parameters",
]
