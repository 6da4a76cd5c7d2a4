"""The graph heads, the graph encoder, the LLM, their ensemble and the controls."""
