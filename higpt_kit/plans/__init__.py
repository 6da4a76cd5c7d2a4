"""Plans and rules, run exactly on a graph, and the nodes and values that a question mentions."""
