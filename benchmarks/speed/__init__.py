"""Every interface beside its peer or its floor: `python -m benchmarks.speed`."""
