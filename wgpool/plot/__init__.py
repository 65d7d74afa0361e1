"""Pictures of pooling, for notebooks. Needs the `plot` extra.

Figures are matplotlib's, made without pyplot: a notebook shows one that ends a cell, and `savefig` stores it.
"""

from .._errors import missing_extra as _missing_extra

with _missing_extra("wgpool.plot", "plot"):
    from ._conventions import conventions
    from ._explore import explore
    from ._pyramid import pyramid
    from ._windows import windows

__all__ = ["conventions", "explore", "pyramid", "windows"]
