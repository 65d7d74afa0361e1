"""ggml's pooling, on arrays in numpy's axis order. Suffix 0 is width. Results are float32."""

from .._ops.ggml import pool_1d, pool_2d, pool_2d_back

__all__ = ["pool_1d", "pool_2d", "pool_2d_back"]
