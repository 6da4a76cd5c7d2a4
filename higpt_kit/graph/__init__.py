"""The graph store, its files, splits and the neighbour sampler."""
