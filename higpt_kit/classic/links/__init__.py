"""Link prediction from structure alone: xGCN and its baselines."""
