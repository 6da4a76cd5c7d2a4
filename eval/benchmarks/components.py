"""The parts of the model, each against its best peer.

    python eval/benchmarks/components.py DATA [candidates] [layer] [sampling] [encoding] [hgt]

Sampling needs DGL: pip install --no-deps dgl==1.1.3
"""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from timing import seconds

from higpt_kit import load_graph
from higpt_kit.config import Config, SamplerSettings
from higpt_kit.features.context import Context
from higpt_kit.features.text_encoder import encoder_for
from higpt_kit.instructions.batching import to_prompt
from higpt_kit.instructions.chat import Chat, load_tokenizer
from higpt_kit.instructions.templates import Templates
from higpt_kit.instructions.writer import Writer
from higpt_kit.models.llm.graph_llm import GraphLLM
from higpt_kit.models.relation_layer import RelationLayer
from higpt_kit.pretrained import load_causal_lm, resolve
from higpt_kit.tasks.classify import classify_questions


def compare(what: str, ours: Callable[[], object], peers: Mapping[str, Callable[[], object]]) -> None:
    def taken(call: Callable[[], object]) -> float:
        return first if (first := seconds([call])) > 1 else seconds([call] * 9)

    own = taken(ours)
    others = {name: taken(call) for name, call in peers.items()}
    listed = ", ".join(f"{name} {1000 * each:.1f} ms" for name, each in others.items())
    print(f"{what}: {1000 * own:.1f} ms; {listed}; {min(others.values()) / own:.1f} times", flush=True)


@torch.no_grad()
def candidates(_: Path) -> None:
    """One question at a time, so that nothing is shared among questions."""
    config = Config()
    graph = load_graph("wordnet")
    ref = resolve("llm.model", config.llm.model)
    model = GraphLLM(load_causal_lm(ref, torch.float32), 1).eval()
    chat = Chat(load_tokenizer(ref))
    asked = classify_questions(graph, np.flatnonzero(graph.label >= 0))
    asked = asked[asked.real.sum(axis=1).argmax(keepdims=True)]
    writer = Writer(Templates(None), config.llm, chat)
    context = Context(graph, config.sampler, 0)
    written = next(writer.write(context, asked, np.zeros(asked.real.shape), "none"))
    prompt = to_prompt(chat, written.text, written.answers, np.zeros((0, 1)), np.zeros(0))

    def one_by_one() -> None:
        for answer in prompt.answers:
            model.lm(
                torch.tensor([prompt.tokens + answer[:-1]]), logits_to_keep=len(answer), use_cache=False
            ).logits.log_softmax(2)

    model.score([prompt])
    compare(f"{len(prompt.answers)} candidates", partial(model.score, [prompt]), {"a pass each": one_by_one})


def layer(data: Path, sizes: tuple[int, ...] = (128, 512), with_hgt: bool = False) -> None:
    """The outer hop of a sampled batch of nodes. Relations count both ways.

    In 2 blocks, a relation has as many weights as in ours; in 16, an eighth as many.
    """
    from torch_geometric.nn import FastRGCNConv, HGTConv, RGCNConv

    def both_ways(module: Any, *inputs: Any) -> Callable[[], None]:
        def call() -> None:
            out = module(*inputs)
            (out["n"] if isinstance(out, dict) else out).sum().backward()

        return call

    graph = load_graph(data / "fb15k-237")
    sampler = Context(graph, SamplerSettings(), 0).sampler
    edge_types = 2 * len(graph.relations)
    for size in sizes:
        around = sampler.sample(
            np.random.default_rng(0).integers(len(graph.nodes), size=size), np.full(size, np.inf), 2
        )
        own, sender, receiver, edge_type = (
            torch.as_tensor(getattr(around.hops[0], name)) for name in ("own", "sender", "receiver", "edge_type")
        )
        x = torch.randn(len(around.nodes), 128, requires_grad=True)
        order = edge_type.argsort()
        ends = torch.stack([sender, receiver])[:, order]
        peers = {}
        for conv, blocks in ((RGCNConv, None), (FastRGCNConv, None), (FastRGCNConv, 2), (FastRGCNConv, 16)):
            module = conv(128, 128, edge_types, num_blocks=blocks, is_sorted=True)
            peers[f"{conv.__name__}{f' in {blocks} blocks' if blocks else ''}"] = both_ways(
                module, (x, x[own].detach().requires_grad_()), ends, edge_type[order]
            )
        if with_hgt:
            kinds = {
                ("n", str(each), "n"): torch.stack([sender, own[receiver]])[:, edge_type == each]
                for each in range(edge_types)
            }
            peers["HGTConv"] = both_ways(HGTConv(128, 128, (["n"], list(kinds)), heads=4), {"n": x}, kinds)
        given = x, own, sender, receiver, edge_type, torch.randn(edge_types // 2, 384)
        compare(
            f"relation layer, {len(edge_type):,} messages", both_ways(RelationLayer(384, 128, 32, 0.0), *given), peers
        )


def hgt(data: Path) -> None:
    """HGTConv takes minutes a pass on so many relations, so it runs only when named."""
    layer(data, (128,), with_hgt=True)


def sampling(data: Path) -> None:
    """Two hops from 1,024 nodes, five neighbours a relation, with the layers renumbered.

    DGL has no cap for a hop, so ours is measured with its cap and without.
    """
    import dgl

    for name in ("imdb", "fb15k-237"):
        graph = load_graph(data / name)
        nodes = np.random.default_rng(0).choice(len(graph.nodes), 1024, replace=False)
        adjacency = Context(graph, SamplerSettings(), 0).adjacency
        order = np.argsort(adjacency.edge_type, kind="stable")
        theirs = dgl.graph((adjacency.other[order], adjacency.node[order]), num_nodes=adjacency.size).formats("csc")
        offsets = np.append(0, np.cumsum(adjacency.edge_type_size)).tolist()
        fanout = torch.full((adjacency.edge_types,), 5)

        def by_type(theirs: Any = theirs, offsets: Any = offsets, fanout: Any = fanout, nodes: Any = nodes) -> None:
            seeds = torch.as_tensor(nodes)
            for _ in range(2):
                frontier = dgl.sampling.sample_etype_neighbors(theirs, seeds, offsets, fanout, etype_sorted=True)
                seeds = dgl.to_block(frontier, seeds).srcdata[dgl.NID]

        for cap in (10, 1000):
            sampler = Context(graph, SamplerSettings(per_hop=cap), 0).sampler
            compare(
                f"sampling {name}, cap {cap}",
                partial(sampler.sample, nodes, np.full(1024, np.inf), 2),
                {"DGL": by_type},
            )


def encoding(data: Path) -> None:
    """Against the library's defaults, and against it at our precision. Ours includes writing the cache."""
    from sentence_transformers import SentenceTransformer

    encoder = encoder_for(Config())
    defaults = SentenceTransformer(encoder.ref.name)

    def cold(texts: list[str]) -> None:
        with TemporaryDirectory() as folder:
            encoder.cache.path = Path(folder) / "cache"
            encoder.encode(texts)

    for name in ("imdb", "wiki27k"):
        texts = list(dict.fromkeys(np.random.default_rng(0).permutation(load_graph(data / name).nodes.text).tolist()))
        for warm in (defaults.encode, encoder.model.encode, cold):
            warm(texts[-200:])
        for peer, model in (("defaults", defaults), (str(encoder.dtype), encoder.model)):
            some = texts[:3000]
            compare(f"encoding 3,000 texts of {name}", partial(cold, some), {peer: partial(model.encode, some)})


if __name__ == "__main__":
    parts = {part.__name__: part for part in (candidates, layer, sampling, encoding, hgt)}
    for chosen in sys.argv[2:] or list(parts)[:-1]:
        parts[chosen](Path(sys.argv[1]))
