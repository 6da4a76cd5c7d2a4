"""The baseline suite: models that classify nodes, or regress on them, without an LLM."""
