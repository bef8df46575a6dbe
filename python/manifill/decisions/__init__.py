"""From a classifier's scores to judged decisions: folds, calibration, thresholds and metrics."""
