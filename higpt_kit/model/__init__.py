"""Text encoder, evidence, relation layer, graph encoder, heads and the graph LLM."""
