"""Features of a question that mean the same for every relation, label and graph, and their prior weights."""
