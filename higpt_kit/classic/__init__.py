"""Classic methods: feature aggregation and the baseline suite, ScaleGNN, Graph-Skeleton and xGCN."""

import warnings

warnings.filterwarnings("ignore", "`torch.jit.script`|Sparse (CSR|invariant)")  # from PyG's use of PyTorch
