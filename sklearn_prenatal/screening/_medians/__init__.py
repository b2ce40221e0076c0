"""A laboratory's own medians.

`_samples` reads raw markers, `_regression` fits their medians, `_curves` writes those as equations,
and `_conversion` divides by them.
"""
