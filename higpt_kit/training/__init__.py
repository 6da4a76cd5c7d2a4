"""Episodes, losses, the stages and their one loop."""
