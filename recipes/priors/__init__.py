"""The graphs that recipes/fit_priors.py fits on."""
