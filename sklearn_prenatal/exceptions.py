"""The warnings and errors of this package."""

__all__ = [
    "AmbiguousDateError",
    "ExtrapolationWarning",
    "FallbackWarning",
    "InvalidValueError",
    "InvalidValueWarning",
    "MissingDataWarning",
    "PrenatalWarning",
    "RobustnessWarning",
    "UnitError",
]


class PrenatalWarning(UserWarning):
    """Base class of every warning here, so that one filter can select them all."""


class InvalidValueWarning(PrenatalWarning):
    """Impossible values were treated as missing."""


class MissingDataWarning(PrenatalWarning):
    """Some rows lack inputs, so they were left out of a fit or predicted from what remains."""


class ExtrapolationWarning(PrenatalWarning):
    """A result was asked for outside the range of a chart or of the training data."""


class FallbackWarning(PrenatalWarning):
    """The data do not support the model asked for, and its documented substitute was used."""


class RobustnessWarning(PrenatalWarning):
    """Results are likely to change much under small errors in the parameters."""


class InvalidValueError(ValueError):
    """The data hold impossible values."""


class UnitError(InvalidValueError):
    """A measure appears to be in another unit than the declared one."""


class AmbiguousDateError(InvalidValueError):
    """The dates do not settle whether the day or the month comes first."""
