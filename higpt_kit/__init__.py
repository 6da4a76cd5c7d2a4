"""Instruction-tune LLMs to reason over heterogeneous graphs whose relations are described in words."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from higpt_kit.api import HiGPT, Prediction
    from higpt_kit.errors import InputError, LeakError
    from higpt_kit.graph.convert import from_frames, from_hetero_data, save_graph, to_frames, to_hetero_data
    from higpt_kit.graph.folder import load_graph
    from higpt_kit.graph.store import Graph

__version__ = "0.1.0"
__all__ = [
    "Graph",
    "HiGPT",
    "InputError",
    "LeakError",
    "Prediction",
    "from_frames",
    "from_hetero_data",
    "load_graph",
    "save_graph",
    "to_frames",
    "to_hetero_data",
]


def __getattr__(name: str) -> Any:
    """Names load on first use, lightest module first, so that the command starts at once."""
    for module in ("errors", "graph.folder", "graph.convert", "api") if name in __all__ else ():
        if hasattr(loaded := import_module(f"higpt_kit.{module}"), name):
            return getattr(loaded, name)
    raise AttributeError(f"module 'higpt_kit' has no attribute {name!r}")
