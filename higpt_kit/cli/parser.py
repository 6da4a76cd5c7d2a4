"""The arguments of every command. It imports nothing heavy, so that help comes at once."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from functools import cached_property
from pathlib import Path
from typing import Any

from higpt_kit import __version__, shipped

_SHARED = {  # the arguments that several commands have
    "run": ("run RUN", "a run folder"),
    "graph": ("graph GRAPH", "a graph folder"),
    "source": ("graph GRAPH", "a graph folder, an .npz file or an edge list"),
    "--out": ("--out FILE", ".jsonl, .csv or .parquet (default: standard output)"),
    "--overwrite": ("--overwrite", "replace that file"),
    "--config": ("--config FILE", "a recipe: settings in YAML"),
    "--graph": ("--graph DIR", "a graph folder (default: the run's own)"),
    "--relations": ("--relations FILE", "a relation table other than the graph's own"),
    "--json": ("--json", "print the result as JSON"),
    "settings": ("settings key=value", "a setting, such as seed=1"),
}
_PATHS = ("--out", "--config", "--examples", "--reworded", "--predictions", "mapping", "folder", "table")


class Parser(ArgumentParser):
    @cached_property
    def commands(self) -> Any:
        return self.add_subparsers(prog=self.prog, required=True, metavar="COMMAND")

    def command(self, name: str, does: str) -> Parser:
        return self.commands.add_parser(name, help=does, description=does, formatter_class=RawDescriptionHelpFormatter)

    def takes(self, shared: str = "", *, example: str) -> None:
        """Add those of the shared arguments, and an example to the help."""
        self.epilog = f"example:\n  {self.prog} {example}"
        for name in shared.split():
            self.add(*_SHARED[name])

    def add(self, usage: str, meaning: str | None = None, **options: Any) -> None:
        """`usage` is a name and what stands for its value, as in `--out FILE`. An option without one is a switch."""
        name, _, value = usage.partition(" ")
        options |= {"metavar": value} if value else {"action": "store_true"}
        options |= {"type": Path} if name in _PATHS else {"nargs": "*"} if name == "settings" else {}
        self.add_argument(name, help=meaning, **options)

    def setting(self, name: str, meaning: str) -> None:
        """An option that means the same as `name=value`."""
        usage = f"--{name.replace('_', '-')} {name.upper()}"
        self.add(usage, meaning, action="append", dest="options", default=[], type=f"{name}={{}}".format)


def _model_commands(higpt: Parser) -> None:
    sub = higpt.command("ask", "Answer a question in words, on any graph and with no training.")
    sub.takes("graph --relations --json", example="my_graph --json")
    sub.add("question QUESTION", 'such as "Who reports to Ana?" (default: each line of standard input)', nargs="?")
    sub.add("--plan PLAN", "run this plan in place of a question")
    sub.add("--run RUN", "a run folder, whose added relations and examples join the graph (default: base)")

    sub = higpt.command("train", "Train, check for leaks and evaluate.")
    sub.takes("--config settings", example="graph=my_graph output_dir=runs/first")

    sub = higpt.command("check", "Audit a run for leaks; or, with graph=DIR, a split before training.")
    sub.takes("--config --graph --relations --json", example="runs/first")
    sub.add("settings RUN | key=value")

    sub = higpt.command("eval", "Check a run, then measure every line.")
    sub.takes("run --graph --relations settings", example="runs/first --relation mentors")
    sub.add("--relation NAME", "measure this relation alone")
    sub.add("--out DIR", "where the report goes (default: in the run folder)")

    sub = higpt.command("predict", "Answer questions on any graph.")
    sub.takes("run --out --overwrite --graph --relations settings", example="runs/first --nodes movie --out genres.csv")
    asked = sub.add_mutually_exclusive_group(required=True)
    asked.add_argument("--questions", metavar="FILE", help="JSON Lines, or - for standard input")
    asked.add_argument("--nodes", metavar="TYPE", help="classify every node of a type")
    sub.add("--candidates LABEL", "with --nodes, a label to choose from; repeat it", action="append")
    sub.add_argument("--engine", default="full", help="graph, llm, full (the default), a control or your own predictor")
    sub.add("--blind", "hide each question's own answer, to audit a graph or measure a model")
    sub.add("--explain", "add what weighed most, and the prompt")

    sub = higpt.command("adapt", "Turn a few examples of a new relation or label into a new run.")
    example = "runs/first --examples mentors.jsonl --out runs/second"
    sub.takes("run --graph --relations --json settings", example=example)
    sub.add("--examples FILE", "JSON Lines, or a table of edges", required=True)
    sub.add("--out RUN2", required=True)

    sub = higpt.command("ablate", "Show where a run's accuracy comes from.")
    sub.takes("run --graph --relations settings", example="runs/first --reworded other_words.yaml")
    sub.add("--reworded FILE", "the same relations in other words")

    sub = higpt.command("probe", "After editing a table: a quick check, beside the last one.")
    sub.takes("graph --config settings", example="my_graph")
    sub.add("--out FILE", "where results are kept (default: runs/GRAPH.probe.json)")

    sub = higpt.command("instructions", "Write the instruction mix as chat messages, in JSON Lines.")
    sub.takes("--config settings", example="graph=my_graph tune.examples=1000")
    sub.add("--out FILE", "default: standard output")


def _graph_commands(higpt: Parser) -> None:
    sub = higpt.command("info", "Validate a graph folder and summarise it.")
    sub.takes("graph --json", example="my_graph --json")
    sub.add("settings relations=FILE")

    sub = higpt.command("import", "Turn other tables into a graph folder.")
    sub.takes("--json", example="recipes/imports/northwind.yaml --out northwind")
    sub.add("mapping MAPPING", "a YAML file; see docs/import.md")
    sub.add("--out DIR", required=True)
    sub.add("--data DIR", "the folder or URL of the tables (default: the mapping's base)")

    sub = higpt.command("init", "Copy out a recipe, the prompts and a relation table to edit.")
    sub.takes(example="my_project --table film")
    sub.add("folder DIR")
    sub.add_argument("--table", choices=sorted(path.stem for path in shipped.TABLES.glob("*.yaml")), default="wordnet")

    relations = higpt.command("relations", "Start or check a relation table.")
    relations.takes(example="lint my_graph/relations.yaml")
    sub = relations.command("draft", "Draft entries for the relations that have none.")
    sub.takes("graph", example="my_graph --out my_graph/relations.yaml")
    sub.add("--out FILE", "a table to write, or to add to (default: standard output)")
    sub = relations.command("lint", "Find entries that won't serve the model.")
    sub.takes("--json", example="my_graph/relations.yaml")
    sub.add("table FILE")
    sub.add("--graph DIR", "the edges to compare with (default: those beside the file)")
    relations.command("schema", "Print the table's JSON Schema, for editors.").takes(example="> relations.schema.json")


def _classic_commands(higpt: Parser) -> None:
    sub = higpt.command("nfa", "Aggregate each node's neighbours' columns into a table.")
    sub.takes("source --out --overwrite --config settings", example="my_graph --out table.csv hops=2")
    sub.set_defaults(options=[])

    sub = higpt.command("baselines", "Is the LLM worth it here? Tune and compare classic models.")
    sub.takes("source --config --json settings", example="my_graph --run runs/first budget=600")
    sub.add("--run RUN", "use this run's split, and add its rows")
    sub.add("--predictions FILE", "add another model's row; repeat it", action="append", default=[])
    sub.add("--out DIR", "default: the first free of runs/GRAPH-baselines, …-2, …")
    sub.add("--masks N", "which row of an .npz file's masks (default: 0)", type=int, default=0)
    sub.setting("split", "given (the default), RL, RH, TH or THI")
    sub.setting("target", "a column (default: label)")
    sub.setting("budget", "seconds in all (default: 300)")
    sub.setting("models", "names, with commas between")

    sub = higpt.command("compress", "Keep the target nodes, and shrink the rest of a graph.")
    sub.takes("source --config --json settings", example="my_graph --target-type movie --out small")
    sub.add("--out DIR", required=True)
    sub.setting("target_type", "the node type to keep whole")
    sub.setting("targets", "a file that lists the nodes to keep")
    sub.setting("strategy", "alpha, beta or gamma (the default)")
    sub.setting("d1", "the longest bridge between two targets (default: 3)")
    sub.setting("d2", "how far off a target's affiliations may be (default: 1)")
    sub.setting("k", "affiliations a target: a number (default: 2), or all")

    sub = higpt.command("embed", "Train xGCN, measure it on held-out links, and save it.")
    sub.takes("source --config --json settings", example="edges.txt --out vectors")
    sub.add("--out DIR", required=True)
    sub.setting("k", "of Recall@k and NDCG@k (default: 20)")
    sub.setting("seconds", "for each trained model (default: 300)")

    sub = higpt.command("recommend", "List the best new links from saved embeddings.")
    sub.takes("--out --overwrite", example="vectors --node 42 --k 5")
    sub.add("folder DIR", "the output of higpt embed")
    sub.add("--node ID", "repeat it for several (default: every node, or user)", action="append")
    sub.add("--type TYPE", "of those nodes, where their ids are not unique")
    sub.add("--relation NAME", "the relation to recommend along, where the graph has several")
    sub.add_argument("--k", "--top", type=int, default=10, help="default: 10")


def build_parser() -> tuple[Parser, dict[tuple[str, ...], Parser]]:
    """The whole parser, and that of each command by its words."""
    higpt = Parser(
        prog="higpt",
        description="Instruction-tune an LLM to reason over a graph whose relations are described in words.",
        epilog="Each command's --help has an example. Exit status: 0 done, 1 a check found something, 2 bad input.",
    )
    higpt.add_argument("--version", action="version", version=f"higpt-kit {__version__}")
    _model_commands(higpt)
    _graph_commands(higpt)
    _classic_commands(higpt)
    commands = dict(higpt.commands.choices)
    every = [*commands.pop("relations").commands.choices.values(), *commands.values()]
    return higpt, {tuple(sub.prog.split()[1:]): sub for sub in every}
