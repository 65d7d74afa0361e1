"""The benchmarks behind `python -m wgpool bench`. docs/performance.md gives the method."""
