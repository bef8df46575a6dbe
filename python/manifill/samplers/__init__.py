"""The samplers. Each public one is importable from `manifill`."""
