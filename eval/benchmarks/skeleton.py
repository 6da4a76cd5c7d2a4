"""Graph-Skeleton: its counts on IMDB, and accuracy on the skeleton against the whole graph and equal subsets.

    python eval/benchmarks/skeleton.py DATA [--seeds 3]

DATA also holds `wordnet-all`, from `recipes/wordnet/cut.py --all`; its targets are a tenth of the nouns. Features are
128 singular vectors of the text's TF-IDF, and a merged node has its members' mean. The model is a logistic regression
on a node's features and their means over one and two steps, trained on half of the targets and tested on the rest.
"""

import numpy as np
from common import arguments
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from higpt_kit import Graph, read_graph
from higpt_kit.arrays import Array, unit
from higpt_kit.classic.hops import normalised, simple_adjacency
from higpt_kit.classic.skeleton.compress import compress, skeleton_of
from higpt_kit.config.classic import SkeletonSettings
from higpt_kit.graph.store import UNSET


def adjacency_of(graph: Graph) -> sparse.csr_array:
    return simple_adjacency(len(graph.nodes), graph.edges.source, graph.edges.target)


def accuracy(adjacency: sparse.csr_array, x: Array, rows: Array, y: Array, train: Array) -> float:
    walk = normalised(adjacency + sparse.eye_array(len(x)))
    inputs = StandardScaler().fit_transform(np.hstack([x[rows], (walk @ x)[rows], (walk @ (walk @ x))[rows]]))
    return LogisticRegression(C=0.01, max_iter=300).fit(inputs[train], y[train]).score(inputs[~train], y[~train])


def measure(graph: Graph, x: Array, is_target: Array, rng: np.random.Generator) -> dict[str, float]:
    whole = adjacency_of(graph)
    rows = np.flatnonzero(is_target)
    given = graph.label[rows], rng.random(len(rows)) < 0.5
    skeleton = skeleton_of(graph, is_target, SkeletonSettings(), x)
    place = [skeleton.graph.nodes.find(*graph.nodes.key(node)) for node in rows.tolist()]
    found = {"whole": accuracy(whole, x, rows, *given), "compression rate": skeleton.summary["compression_rate"]}
    found["gamma"] = accuracy(adjacency_of(skeleton.graph), normalised(skeleton.members) @ x, np.array(place), *given)
    rank = np.ones(len(x))
    walk = normalised(whole).T
    for _ in range(30):
        rank = 0.15 + 0.85 * walk @ rank
    for name, logits in (("random", rng.random(len(x))), ("pagerank", rank)):
        kept = np.sort(np.argsort(-np.where(is_target, np.inf, logits))[: len(skeleton.graph.nodes)])
        found[name] = accuracy(whole[kept][:, kept], x[kept], np.searchsorted(kept, rows), *given)
    return found


def main() -> None:
    args = arguments(__doc__)
    for strategy in ("alpha", "beta", "gamma"):
        print(strategy, compress(args.data / "imdb", target_type="movie", strategy=strategy, d1=2, k="all").summary)
    for name, kind, share in (("imdb", "movie", 1), ("wordnet-all", "noun", 0.1)):
        graph = read_graph(args.data / name)
        graph.edges.split[:] = UNSET
        counts = TfidfVectorizer(min_df=2, stop_words="english").fit_transform(graph.nodes.text)
        x = unit(TruncatedSVD(128, random_state=0).fit_transform(counts.astype(np.float32)))
        runs = []
        for seed in range(args.seeds):
            rng = np.random.default_rng(seed)
            is_target = (graph.nodes.type == graph.nodes.types.index(kind)) & (rng.random(len(x)) < share)
            runs.append(measure(graph, x, is_target & (graph.label >= 0), rng))
        print(name, ", ".join(f"{key} {np.mean([run[key] for run in runs]):.3f}" for key in runs[0]), flush=True)


if __name__ == "__main__":
    main()
