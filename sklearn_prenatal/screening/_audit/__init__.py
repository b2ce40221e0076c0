"""A laboratory's audit of its MoMs and screen-positive rate."""

from ._batch import Audit, audit

__all__ = ["Audit", "audit"]
