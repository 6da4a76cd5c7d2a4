"""Questions, negatives, metrics and result rows."""
