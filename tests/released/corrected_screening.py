"""Stored screening models whose numbers a corrected fault has changed."""

_AGE = "Morris's curve is for completed years, and was given the exact age"

CORRECTED = {
    "by-age-fmf_combined": _AGE,
    "by-age-at-testing": _AGE,
    "by-age-learned": _AGE,
    "truncated-fmf_combined": "All conditions share one set of limits, and no ratio reverses",
}
