"""The arguments of every command. It imports nothing heavy, so that help comes at once."""

import argparse
from pathlib import Path
from typing import Any

from higpt_kit import __version__, shipped

Commands = dict[tuple[str, ...], argparse.ArgumentParser]


class _Group:
    def __init__(self, parser: argparse.ArgumentParser, commands: Commands, *prefix: str) -> None:
        self.subparsers: Any = parser.add_subparsers(required=True, metavar="COMMAND")
        self.commands, self.prefix = commands, prefix

    def parser(self, name: str, does: str, example: str) -> argparse.ArgumentParser:
        epilog = f"example:\n  higpt {' '.join((*self.prefix, name))} {example}"
        return self.subparsers.add_parser(
            name, help=does, description=does, epilog=epilog, formatter_class=argparse.RawDescriptionHelpFormatter
        )

    def command(self, name: str, does: str, example: str, *shared: str) -> argparse.ArgumentParser:
        """`shared` names the arguments that several commands have."""
        sub = self.commands[(*self.prefix, name)] = self.parser(name, does, example)
        if "RUN" in shared:
            sub.add_argument("run", metavar="RUN", help="a run folder")
        if "GRAPH" in shared:
            sub.add_argument("graph", metavar="GRAPH", help="a graph folder")
        if "SOURCE" in shared:
            sub.add_argument("graph", metavar="GRAPH", help="a graph folder, an .npz file or an edge list")
            sub.set_defaults(options=[])
        if "--out FILE" in shared:
            sub.add_argument(
                "--out", type=Path, metavar="FILE", help=".jsonl, .csv or .parquet (default: standard output)"
            )
            sub.add_argument("--overwrite", action="store_true", help="replace that file")
        if "--config" in shared:
            sub.add_argument("--config", type=Path, metavar="FILE", help="a recipe: settings in YAML")
        if "--graph" in shared:
            sub.add_argument("--graph", metavar="DIR", help="a graph folder (default: the run's own)")
            sub.add_argument("--relations", metavar="FILE", help="a relation table other than the graph's own")
        if "--json" in shared:
            sub.add_argument("--json", action="store_true", help="print the result as JSON")
        if "settings" in shared:
            sub.add_argument("settings", nargs="*", metavar="key=value", help="a setting, such as seed=1")
        return sub


def _model_commands(group: _Group) -> None:
    group.command(
        "train", "Train, check for leaks and evaluate.", "graph=my_graph output_dir=runs/first", "--config", "settings"
    )

    sub = group.command(
        "check",
        "Audit a run for leaks; or, with graph=DIR, a split before training.",
        "runs/first",
        "--config",
        "--graph",
        "--json",
    )
    sub.add_argument("settings", nargs="*", metavar="RUN | key=value")

    sub = group.command(
        "eval", "Check a run, then measure every line.", "runs/first --relation mentors", "RUN", "--graph", "settings"
    )
    sub.add_argument("--relation", metavar="NAME", help="measure this relation alone")
    sub.add_argument("--out", type=Path, metavar="DIR", help="where the report goes (default: in the run folder)")

    sub = group.command(
        "predict",
        "Answer questions on any graph.",
        "runs/first --nodes movie --out genres.csv",
        "RUN",
        "--out FILE",
        "--graph",
        "settings",
    )
    asked = sub.add_mutually_exclusive_group(required=True)
    asked.add_argument("--questions", metavar="FILE", help="JSON Lines, or - for standard input")
    asked.add_argument("--nodes", metavar="TYPE", help="classify every node of a type")
    sub.add_argument(
        "--candidates", action="append", metavar="LABEL", help="with --nodes, a label to choose from; repeat it"
    )
    sub.add_argument("--engine", choices=("graph", "llm", "full"), default="full", help="default: full")
    sub.add_argument(
        "--blind", action="store_true", help="hide each question's own answer, to audit a graph or measure a model"
    )
    sub.add_argument("--explain", action="store_true", help="add what weighed most, and the prompt")

    sub = group.command(
        "adapt",
        "Turn a few examples of a new relation or label into a new run.",
        "runs/first --examples mentors.jsonl --out runs/second",
        "RUN",
        "--graph",
        "--json",
        "settings",
    )
    sub.add_argument("--examples", type=Path, required=True, metavar="FILE", help="JSON Lines, or a table of edges")
    sub.add_argument("--out", type=Path, required=True, metavar="RUN2")

    sub = group.command(
        "ablate",
        "Show where a run's accuracy comes from.",
        "runs/first --reworded other_words.yaml",
        "RUN",
        "--graph",
        "settings",
    )
    sub.add_argument("--reworded", type=Path, metavar="FILE", help="the same relations in other words")

    sub = group.command(
        "probe",
        "After editing a table: a quick check, beside the last one.",
        "my_graph",
        "GRAPH",
        "--config",
        "settings",
    )
    sub.add_argument("--out", type=Path, metavar="FILE", help="where results are kept (default: runs/GRAPH.probe.json)")

    sub = group.command(
        "instructions",
        "Write the instruction mix as chat messages, in JSON Lines.",
        "graph=my_graph tune.examples=1000",
        "--config",
        "settings",
    )
    sub.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")


def _graph_commands(group: _Group) -> None:
    sub = group.command("info", "Validate a graph folder and summarise it.", "my_graph --json", "GRAPH", "--json")
    sub.add_argument("settings", nargs="*", metavar="relations=FILE")

    sub = group.command(
        "import", "Turn other tables into a graph folder.", "recipes/imports/northwind.yaml --out northwind", "--json"
    )
    sub.add_argument("mapping", type=Path, metavar="MAPPING", help="a YAML file; see docs/import.md")
    sub.add_argument("--out", type=Path, required=True, metavar="DIR")
    sub.add_argument("--data", metavar="DIR", help="the folder or URL of the tables (default: the mapping's base)")

    sub = group.command(
        "init", "Copy out a recipe, the prompts and a relation table to edit.", "my_project --table film"
    )
    sub.add_argument("folder", type=Path, metavar="DIR")
    sub.add_argument("--table", choices=sorted(path.stem for path in shipped.TABLES.glob("*.yaml")), default="wordnet")

    tables = _Group(
        group.parser("relations", "Start or check a relation table.", "lint my_graph/relations.yaml"),
        group.commands,
        "relations",
    )
    sub = tables.command(
        "draft", "Draft entries for the relations that have none.", "my_graph --out my_graph/relations.yaml", "GRAPH"
    )
    sub.add_argument(
        "--out", type=Path, metavar="FILE", help="a table to write, or to add to (default: standard output)"
    )
    sub = tables.command("lint", "Find entries that won't serve the model.", "my_graph/relations.yaml", "--json")
    sub.add_argument("table", type=Path, metavar="FILE")
    sub.add_argument("--graph", metavar="DIR", help="the edges to compare with (default: those beside the file)")
    tables.command("schema", "Print the table's JSON Schema, for editors.", "> relations.schema.json")


def _classic_commands(group: _Group) -> None:
    shared = "SOURCE", "--config", "settings"
    group.command(
        "nfa",
        "Aggregate each node's neighbours' columns into a table.",
        "my_graph --out table.csv hops=2",
        *shared,
        "--out FILE",
    )
    sub = group.command(
        "baselines",
        "Is the LLM worth it here? Tune and compare classic models.",
        "my_graph --run runs/first budget=600",
        *shared,
        "--json",
    )
    sub.add_argument("--run", metavar="RUN", help="use this run's split, and add its rows")
    sub.add_argument(
        "--predictions",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="add another model's row; repeat it",
    )
    sub.add_argument("--out", type=Path, metavar="DIR", help="default: the first free of runs/GRAPH-baselines, …-2, …")
    sub.add_argument("--masks", type=int, default=0, metavar="N", help="which row of an .npz file's masks (default: 0)")
    _options(
        sub,
        split="given (the default), RL, RH, TH or THI",
        target="a column (default: label)",
        budget="seconds in all (default: 300)",
        models="names, with commas between",
    )
    sub = group.command(
        "compress",
        "Keep the target nodes, and shrink the rest of a graph.",
        "my_graph --target-type movie --out small",
        *shared,
        "--json",
    )
    sub.add_argument("--out", type=Path, required=True, metavar="DIR")
    _options(
        sub,
        target_type="the node type to keep whole",
        targets="a file that lists the nodes to keep",
        strategy="alpha, beta or gamma (the default)",
        d1="the longest bridge between two targets (default: 3)",
        d2="how far off a target's affiliations may be (default: 1)",
        k="affiliations a target: a number (default: 2), or all",
    )
    sub = group.command(
        "embed", "Train xGCN, measure it on held-out links, and save it.", "edges.txt --out vectors", *shared, "--json"
    )
    sub.add_argument("--out", type=Path, required=True, metavar="DIR")
    _options(sub, k="of Recall@k and NDCG@k (default: 20)", seconds="for each trained model (default: 300)")
    sub = group.command(
        "recommend", "List the best new links from saved embeddings.", "vectors --node 42 --k 5", "--out FILE"
    )
    sub.add_argument("folder", type=Path, metavar="DIR", help="the output of higpt embed")
    sub.add_argument(
        "--node", action="append", metavar="ID", help="repeat it for several (default: every node, or user)"
    )
    sub.add_argument("--type", metavar="TYPE", help="of those nodes, where their ids are not unique")
    sub.add_argument("--relation", metavar="NAME", help="the relation to recommend along, where the graph has several")
    sub.add_argument("--k", "--top", type=int, default=10, help="default: 10")


def _options(sub: argparse.ArgumentParser, **settings: str) -> None:
    """Options that mean the same as `name=value`."""
    for name, meaning in settings.items():
        sub.add_argument(
            f"--{name.replace('_', '-')}",
            action="append",
            dest="options",
            type=f"{name}={{}}".format,
            metavar=name.upper(),
            help=meaning,
        )


def build_parser() -> tuple[argparse.ArgumentParser, Commands]:
    parser = argparse.ArgumentParser(
        prog="higpt",
        description="Instruction-tune an LLM to reason over a graph whose relations are described in words.",
        epilog="Each command's --help has an example. Exit status: 0 done, 1 a check found something, 2 bad input.",
    )
    parser.add_argument("--version", action="version", version=f"higpt-kit {__version__}")
    group = _Group(parser, {})
    _model_commands(group)
    _graph_commands(group)
    _classic_commands(group)
    return parser, group.commands
