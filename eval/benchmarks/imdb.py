"""IMDB genres from 0 to 40 examples a class, by a model that trained on WordNet alone. No weight is updated.

python eval/benchmarks/imdb.py DATA [--seeds 3]

Micro-F1 is accuracy here. Each seed asks about 1,000 test movies, dealt among ten draws of examples.
"""

from common import Results, arguments, trained

from higpt_kit.config import HeldOut
from higpt_kit.data.folder import load_graph
from higpt_kit.evaluation.protocol import Protocol
from higpt_kit.graph.splits import make_split
from higpt_kit.graph.store import TEST, TRAIN

SETTINGS = ("eval.questions=1000", "eval.shots=[1, 5, 20, 40]", "eval.draws=10")


def main() -> None:
    args, results = arguments(__doc__), Results()
    graph = load_graph(args.data / "imdb")
    for seed in range(args.seeds):
        config, _, model = trained([f"seed={seed}", *SETTINGS, *args.settings])
        split = make_split(graph, HeldOut(test=tuple(graph.relation_index)), seed)
        split.graph.label_split[:] = (split.graph.label_split != TRAIN) * TEST  # so that there are 1,000 to ask
        vectors = model.vectors(graph)
        for line in Protocol(split, config, new_labels=True).label_lines():
            name = {"zero_shot": "no examples", "zero_shot_edges": "70% of the labels"}.get(
                line.name, f"{line.shots} a class"
            )
            results.measure(f"IMDB, {name}", model, graph, vectors, line, metric="accuracy", questions="headline")
    results.show()


if __name__ == "__main__":
    main()
