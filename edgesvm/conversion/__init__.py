"""Models that were trained elsewhere, as integer models."""
