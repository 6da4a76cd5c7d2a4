"""Simple predictors that get the same context as the model."""
