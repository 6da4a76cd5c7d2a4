"""The leakage check, evaluation lines, controls and the report."""
