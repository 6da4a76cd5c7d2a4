"""Classic methods: feature aggregation and the baseline suite, ScaleGNN, Graph-Skeleton and xGCN."""
