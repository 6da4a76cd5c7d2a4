"""Tiny real models and a small graph with something to learn. Nothing is downloaded."""

import csv
import string
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoModelForCausalLM, BertConfig, BertModel, PreTrainedTokenizerFast

from higpt_kit import from_frames, shipped
from higpt_kit.graph.relations import Relation
from higpt_kit.graph.store import UNSET, Edges, Graph, Label, Nodes
from higpt_kit.tasks.questions import Questions
from higpt_kit.tasks.registry import load_tasks
from higpt_kit.yamlfile import dump_yaml

TOPICS = {
    "music": ["guitar", "piano", "melody", "choir", "drums"],
    "sport": ["tennis", "goal", "sprint", "stadium", "coach"],
    "cooking": ["soup", "oven", "garlic", "pastry", "grill"],
}
RELATIONS = {
    "follows": ("user", "user", "The source keeps receiving what the target publishes."),
    "friend": ("user", "user", "Two people know and like each other."),
    "blocks": ("user", "user", "One account has shut another out for good."),
    "wrote": ("user", "post", "A person is the author of a piece of text."),
    "likes": ("user", "post", "A reader gave a thumbs up to an article."),
    "reports": ("user", "post", "Somebody complained to the moderators about some content."),
    "cites": ("post", "post", "An essay refers back to an earlier one."),
    "replies": ("post", "post", "This message was sent as a response in a thread."),
}
HELD_OUT = {"valid": ["blocks"], "test": ["likes", "reports", "replies"]}
CHAT = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def social(seed=0, size=90):
    """Rows of nodes and edges, and a table. Most edges stay within a topic, which is a post's label."""
    rng, topics = np.random.default_rng(seed), list(TOPICS)
    nodes = []
    for kind in ("user", "post"):
        for index in range(size):
            topic = topics[index % 3]
            text = f"{kind[0]}{index}: {' '.join(rng.choice(TOPICS[topic], 2))}"
            split = ["train", "train", "valid", "test"][index // 3 % 4]
            nodes.append(
                {
                    "id": f"{kind[0]}{index}",
                    "type": kind,
                    "text": text,
                    "label": topic if kind == "post" else "",
                    "split": split,
                }
            )
    edges, taken = [], set()
    for name, (source, target, _) in RELATIONS.items():
        while sum(edge["relation"] == name for edge in edges) < 80:
            first, second = rng.integers(size), rng.integers(size // 3) * 3
            ends = f"{source[0]}{first}", f"{target[0]}{second + (first + (name in ('blocks', 'reports'))) % 3}"
            if ends[0] != ends[1] and frozenset(ends) not in taken:
                taken.add(frozenset(ends))
                split = ["train", "train", "train", "valid", "test"][len(edges) % 5]
                edges.append(
                    {
                        "source_type": source,
                        "relation": name,
                        "target_type": target,
                        "source_id": ends[0],
                        "target_id": ends[1],
                        "split": split,
                    }
                )
    table = {
        name: {
            "description": text,
            "source": source,
            "target": target,
            "symmetric": name == "friend",
            "implies": [f"{{source}} did {name[::-1]} to {{target}}."],
        }
        for name, (source, target, text) in RELATIONS.items()
    }
    return {"nodes": nodes, "edges": edges, "table": table, "held_out": dict(HELD_OUT)}


def write_graph(folder, nodes, edges, table, held_out=None):
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in (("nodes", nodes), ("edges", edges)):
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
    (folder / "relations.yaml").write_text(dump_yaml({"relations": table}), encoding="utf-8")
    if held_out:
        (folder / "split.yaml").write_text(dump_yaml(held_out))
    return folder


def random_graph(seed, nodes=30, edges=120, relations=4, timed=False, **entry):
    """A graph in memory, without repeats. Relation 0 is symmetric."""
    rng = np.random.default_rng(seed)
    time = rng.integers(20, size=nodes).astype(float) if timed else np.full(nodes, np.nan)
    every = Nodes(
        [f"n{i}" for i in range(nodes)], ("thing",), np.zeros(nodes, int), [f"node {i}" for i in range(nodes)], time
    )
    table = tuple(
        Relation(
            name=f"r{i}", description="".join(rng.choice(list(string.ascii_lowercase), 20)), symmetric=i == 0, **entry
        )
        for i in range(relations)
    )
    ends = (rng.random((2, edges)) ** 2 * nodes).astype(int)
    made = Edges.of(
        ends[0],
        rng.integers(relations, size=edges),
        ends[1],
        rng.integers(20, size=edges).astype(float) if timed else None,
    )
    labels = tuple(Label("thing", name, name) for name in "abc")
    graph = Graph(
        "random",
        every,
        made,
        made[:0],
        table,
        labels,
        rng.integers(-1, 3, nodes),
        np.full(nodes, UNSET, np.int8),
        timed=timed,
    )
    return graph.with_edges(made[np.unique(graph.keys(made.source, made.relation, made.target), return_index=True)[1]])


def triples(graph):
    edges = graph.edges
    return set(zip(edges.source.tolist(), edges.relation.tolist(), edges.target.tolist(), strict=True))


def _corpus():
    prompts = [path.read_text() for path in sorted(shipped.PROMPTS.glob("*.jinja"))]
    return [
        *prompts,
        *(" ".join([name, *words]) for name, words in TOPICS.items()),
        *(f"{name} {entry[2]}" for name, entry in RELATIONS.items()),
    ] * 2


def make_encoder(folder: Path):
    from sentence_transformers import SentenceTransformer

    words = sorted(
        {word for line in _corpus() for word, _ in pre_tokenizers.BertPreTokenizer().pre_tokenize_str(line.lower())}
    )
    letters = string.ascii_lowercase + string.digits + string.punctuation
    vocabulary = dict.fromkeys(
        ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *letters, *(f"##{letter}" for letter in letters)]
    )
    core = Tokenizer(models.WordPiece({token: index for index, token in enumerate(vocabulary)}, unk_token="[UNK]"))
    core.normalizer, core.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    core.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]", special_tokens=[("[CLS]", 2), ("[SEP]", 3)]
    )
    names = {f"{name}_token": f"[{name.upper()}]" for name in ("pad", "unk", "cls", "sep", "mask")}
    PreTrainedTokenizerFast(tokenizer_object=core, **names).save_pretrained(folder / "bert")
    torch.manual_seed(0)
    model = BertModel(
        BertConfig(
            vocab_size=len(vocabulary), hidden_size=48, num_hidden_layers=1, num_attention_heads=2, intermediate_size=64
        )
    )
    with torch.no_grad():  # so that an untrained model is a bag of words
        model.embeddings.word_embeddings.weight.mul_(10)
    model.save_pretrained(folder / "bert")
    SentenceTransformer(str(folder / "bert"), device="cpu").save(str(folder / "encoder"), create_model_card=False)
    return folder / "encoder"


def make_llm(folder: Path, kind="llama", chat=True):
    from transformers import AutoConfig

    core = Tokenizer(models.BPE())
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    special, alphabet = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"], pre_tokenizers.ByteLevel.alphabet()
    core.train_from_iterator(
        _corpus(),
        trainers.BpeTrainer(vocab_size=800, special_tokens=special, initial_alphabet=alphabet, show_progress=False),
    )
    # With a chat template, pad equals end, which must not mask the end token. Without, there is no pad at all.
    roles = (
        {"eos_token": "<|im_end|>", "pad_token": "<|im_end|>", "chat_template": CHAT}
        if chat
        else {"eos_token": "<|endoftext|>"}
    )
    PreTrainedTokenizerFast(tokenizer_object=core, **roles).save_pretrained(folder)
    sizes = {
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "vocab_size": core.get_vocab_size(),
        "initializer_range": 0.2,
    }
    torch.manual_seed(0)
    config = AutoConfig.for_model(
        kind, bos_token_id=0, eos_token_id=0, **sizes, **({"intermediate_size": 64} if kind == "llama" else {})
    )
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


def weights_of(run):
    """Every trained tensor of a run folder."""
    from safetensors.torch import load_file

    return {
        f"{path.name}/{name}": value
        for path in [*run.glob("*.safetensors"), *run.glob("adapter/*.safetensors")]
        for name, value in load_file(path).items()
    }


def same_weights(first, second):
    first, second = weights_of(first), weights_of(second)
    return (
        len(first) > 50
        and first.keys() == second.keys()
        and all(torch.equal(first[name], second[name]) for name in first)
    )


def plain_graph(pairs, **columns):
    """A graph of one symmetric relation; nodes are numbered, and `columns` are theirs."""
    size = len(next(iter(columns.values()))) if columns else np.max(pairs) + 1
    nodes = pd.DataFrame({"id": range(size), "type": "n", "text": ""} | columns)
    ends, kind = np.reshape(pairs, (-1, 2)).astype(int).T, nodes["type"].to_numpy()
    edges = {"source_type": kind[ends[0]], "target_type": kind[ends[1]], "source_id": ends[0], "target_id": ends[1]}
    return from_frames(
        nodes, pd.DataFrame(edges | {"relation": "r"}), {"r": {"description": "A link.", "symmetric": True}}
    )


def communities(size=240, groups=3, degree=6, seed=0):
    """Pairs that nearly all lie within a group, which is a node's number modulo `groups`."""
    rng, first = np.random.default_rng(seed), np.repeat(np.arange(size), degree)
    stray = rng.random(len(first)) < 0.03
    return np.stack([first, rng.integers(size // groups, size=len(first)) * groups + (first + stray) % groups], axis=1)


def questions(task, source, relation=None, target=None, candidates=None, time=None):
    """Questions of a task, by its name, without answers."""
    unused = np.full(len(source), -1)
    edges = Edges.of(source, *(unused if part is None else part for part in (relation, target)), time)
    return Questions.about(load_tasks()[task], edges, unused, candidates)
