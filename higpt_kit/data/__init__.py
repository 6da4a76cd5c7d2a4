"""Files in and out: graph folders, plain graphs, importers, pandas and PyG."""
