"""The leakage check.

The threat: a zero-shot figure means nothing if the relation, or something that gives it away, reached training.
Training is handed a view without held-out data, but the check does not trust that. It compares the record of what
each stage consumed with the graph and its split. It only finds leaks; the splits and the protocol remove them.
"""
