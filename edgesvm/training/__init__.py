"""From a Dataset to a Model: splits, search, budgets, the gate and its calibration."""
