"""Other people's tables into a graph folder."""
