"""Instruction-tune LLMs to reason over heterogeneous graphs whose relations are described in words."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from higpt_kit.api import HiGPT, Prediction
    from higpt_kit.classic.links.embed import embed
    from higpt_kit.classic.links.embeddings import Embeddings
    from higpt_kit.classic.nfa import nfa
    from higpt_kit.classic.skeleton.compress import compress
    from higpt_kit.data.convert import from_frames, from_hetero_data, save_graph, to_frames, to_hetero_data
    from higpt_kit.data.folder import load_graph
    from higpt_kit.data.plain import read_graph
    from higpt_kit.errors import InputError, LeakError
    from higpt_kit.graph.store import Graph
    from higpt_kit.models.graph_encoder import GraphEncoder
    from higpt_kit.pipeline.baselines import baselines
    from higpt_kit.tasks.predictor import Predictor
    from higpt_kit.tasks.questions import Questions
    from higpt_kit.tasks.task import Task

__version__ = "0.3.0"
_HOMES = {
    "errors": ("InputError", "LeakError"),
    "graph.store": ("Graph",),
    "data.folder": ("load_graph",),
    "data.plain": ("read_graph",),
    "data.convert": ("from_frames", "from_hetero_data", "save_graph", "to_frames", "to_hetero_data"),
    "classic.nfa": ("nfa",),
    "classic.skeleton.compress": ("compress",),
    "classic.links.embed": ("embed",),
    "classic.links.embeddings": ("Embeddings",),
    "pipeline.baselines": ("baselines",),
    "tasks.task": ("Task",),
    "tasks.questions": ("Questions",),
    "tasks.predictor": ("Predictor",),
    "models.graph_encoder": ("GraphEncoder",),
    "api": ("HiGPT", "Prediction"),
}
__all__ = [
    "Embeddings",
    "Graph",
    "GraphEncoder",
    "HiGPT",
    "InputError",
    "LeakError",
    "Prediction",
    "Predictor",
    "Questions",
    "Task",
    "baselines",
    "compress",
    "embed",
    "from_frames",
    "from_hetero_data",
    "load_graph",
    "nfa",
    "read_graph",
    "save_graph",
    "to_frames",
    "to_hetero_data",
]


def __getattr__(name: str) -> Any:
    """Names load on first use, so that the command starts at once."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"higpt_kit.{module}"), name)
    raise AttributeError(f"module 'higpt_kit' has no attribute {name!r}")
