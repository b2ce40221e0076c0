"""ROC curves that change with time, from placement values (Ghosal and Chen 2022)."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
