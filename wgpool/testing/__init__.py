"""Fuzzing with hypothesis: valid calls of wgpool's functions, and a check of any function against them."""

from .._errors import missing_extra as _missing_extra

with _missing_extra("wgpool.testing", "testing"):
    from ._call import Call
    from ._calls import calls
    from ._check import check
    from ._fuzz import verify_gradient

__all__ = ["Call", "calls", "check", "verify_gradient"]
