"""The causal language model that reads graph tokens."""
