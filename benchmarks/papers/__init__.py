"""The experiments of the five papers, published beside measured: `python -m benchmarks.papers`."""
