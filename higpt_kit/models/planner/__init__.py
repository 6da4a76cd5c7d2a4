"""The LLM that reads a question into a plan."""
