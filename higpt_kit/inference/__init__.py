"""Questions as users write them, and their answers."""
