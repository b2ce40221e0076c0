"""Trisomy risk from likelihood ratios, and its robustness (Höhle 2018; Morris and Wald 2008)."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
