"""Graph-Skeleton (Cao et al., WWW 2024): keep the target nodes, and shrink the rest of the graph."""
