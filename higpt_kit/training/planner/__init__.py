"""The questions that the shipped planner learns from, and its training."""
