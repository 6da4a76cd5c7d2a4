"""The parts of the model, each against its best peer.

    python eval/benchmarks/components.py DATA [candidates] [layer] [sampling] [encoding]

Sampling needs DGL: pip install --no-deps dgl==1.1.3
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from timing import seconds

from higpt_kit import load_graph
from higpt_kit.config import Config, SamplerSettings
from higpt_kit.graph.context import Context
from higpt_kit.instructions.batching import to_prompt
from higpt_kit.instructions.chat import Chat, load_tokenizer
from higpt_kit.instructions.templates import Templates
from higpt_kit.instructions.writer import Writer
from higpt_kit.model.graph_llm import GraphLLM, load_causal_lm
from higpt_kit.model.pretrained import resolve
from higpt_kit.model.relation_layer import RelationLayer
from higpt_kit.model.text_encoder import encoder_for
from higpt_kit.tasks.questions import classify_questions


def compare(what: str, ours: Callable[[], object], peers: dict[str, Callable[[], object]]) -> None:
    def taken(call: Callable[[], object]) -> float:
        return first if (first := seconds([call])) > 1 else seconds([call] * 9)

    own, others = taken(ours), {name: taken(call) for name, call in peers.items()}
    listed = ", ".join(f"{name} {1000 * each:.1f} ms" for name, each in others.items())
    print(f"{what}: {1000 * own:.1f} ms; {listed}; {min(others.values()) / own:.1f} times", flush=True)


@torch.no_grad()
def candidates(_: Path) -> None:
    """One question at a time, so that nothing is shared among questions."""
    config, graph = Config(), load_graph("wordnet")
    ref = resolve("llm.model", config.llm.model)
    model, chat = GraphLLM(load_causal_lm(ref, torch.float32), 1).eval(), Chat(load_tokenizer(ref))
    asked = classify_questions(graph, np.flatnonzero(graph.label >= 0))
    asked = asked[asked.real.sum(axis=1).argmax(keepdims=True)]
    writer, context = Writer(Templates(None), config.llm, chat), Context(graph, config.sampler, 0)
    written = next(writer.write(context, asked, np.zeros(asked.real.shape), "none"))
    prompt = to_prompt(chat, written.text, written.answers, np.zeros((0, 1)), np.zeros(0))

    def one_by_one() -> None:
        for answer in prompt.answers:
            model.lm(
                torch.tensor([prompt.tokens + answer[:-1]]), logits_to_keep=len(answer), use_cache=False
            ).logits.log_softmax(2)

    model.score([prompt])
    compare(f"{len(prompt.answers)} candidates", partial(model.score, [prompt]), {"a pass each": one_by_one})


def layer(data: Path) -> None:
    """The outer hop of a sampled batch of 128 nodes. Relations count both ways."""
    from torch_geometric.nn import FastRGCNConv, HGTConv, RGCNConv

    graph = load_graph(data / "fb15k-237")
    asked, arms = np.random.default_rng(0).integers(len(graph.nodes), size=128), 2 * len(graph.relations)
    around = Context(graph, SamplerSettings(), 0).sampler.sample(asked, np.full(128, np.inf), 2)
    own, sender, receiver, arm = (
        torch.as_tensor(getattr(around.hops[0], name)) for name in ("own", "sender", "receiver", "arm")
    )
    x, order = torch.randn(len(around.nodes), 128, requires_grad=True), arm.argsort()
    ends, kinds = torch.stack([sender, receiver])[:, order], [("n", str(each), "n") for each in range(arms)]

    def both_ways(module: Any, *inputs: Any) -> Callable[[], None]:
        def call() -> None:
            out = module(*inputs)
            (out["n"] if isinstance(out, dict) else out).sum().backward()

        return call

    by_kind = {kind: torch.stack([sender, own[receiver]])[:, arm == number] for number, kind in enumerate(kinds)}
    peers = {"HGTConv": both_ways(HGTConv(128, 128, (["n"], kinds), heads=4), {"n": x}, by_kind)}
    for conv, blocks in ((RGCNConv, None), (FastRGCNConv, 4), (FastRGCNConv, 16)):
        module = conv(128, 128, arms, num_blocks=blocks, is_sorted=True)
        peers[f"{conv.__name__}{f' in {blocks} blocks' if blocks else ''}"] = both_ways(
            lambda module=module: module((x, x[own]), ends, arm[order])
        )
    ours = both_ways(RelationLayer(384, 128, 32, 0.0), x, own, sender, receiver, arm, torch.randn(arms // 2, 384))
    compare(f"relation layer, {len(arm):,} messages", ours, peers)


def sampling(data: Path) -> None:
    """Two hops from 1,024 nodes, five neighbours a relation, with the layers renumbered.

    DGL has no cap for a hop, so ours is measured with its cap and without.
    """
    import dgl

    for name in ("imdb", "fb15k-237"):
        graph = load_graph(data / name)
        nodes = np.random.default_rng(0).choice(len(graph.nodes), 1024, replace=False)
        adjacency = Context(graph, SamplerSettings(), 0).adjacency
        order = np.argsort(adjacency.arm, kind="stable")
        theirs = dgl.graph((adjacency.other[order], adjacency.node[order]), num_nodes=adjacency.size).formats("csc")
        offsets, fanout = np.append(0, np.cumsum(adjacency.arm_size)).tolist(), torch.full((adjacency.arms,), 5)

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
    encoder = encoder_for(Config())
    for name, count in (("imdb", 2000), ("wiki27k", 600)):
        texts = list(dict.fromkeys(np.random.default_rng(0).permutation(load_graph(data / name).nodes.text).tolist()))[
            :count
        ]
        encoder.model.encode(texts[:8])
        compare(
            f"encoding {count} texts of {name}",
            partial(encoder.embed_all, texts),
            {"encode": partial(encoder.model.encode, texts)},
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (candidates, layer, sampling, encoding)}
    for chosen in sys.argv[2:] or parts:
        parts[chosen](Path(sys.argv[1]))
