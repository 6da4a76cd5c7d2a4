"""Instruction-tune LLMs to reason over heterogeneous graphs whose relations are described in words."""

__version__ = "0.1.0"
