"""Evidence: figures about a question that mean the same for every relation, label and graph. None has weights."""
