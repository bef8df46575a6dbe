"""What samplers share: the way from a table to its resampled copy, and the models that draw."""
