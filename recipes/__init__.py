"""Settings and scripts that train the models and fit their priors."""
