"""The commands on graphs and tables. None loads PyTorch."""

import json
from argparse import Namespace

from higpt_kit import shipped
from higpt_kit.cli import show
from higpt_kit.config import load_config
from higpt_kit.data.drafting import add_drafts, draft_table
from higpt_kit.data.folder import load_graph, load_undescribed
from higpt_kit.data.importing.importer import import_graph
from higpt_kit.data.linting import lint
from higpt_kit.data.starter import write_starter
from higpt_kit.data.tables import find_table
from higpt_kit.graph.relations import json_schema
from higpt_kit.graph.summary import summarise
from higpt_kit.progress import log
from higpt_kit.yamlfile import dump_yaml, read_yaml


def run_info(args: Namespace) -> None:
    graph = load_graph(args.graph, load_config(None, args.settings).relations, drafts=True)
    show.result(summarise(graph), show.info, args.json)


def run_import(args: Namespace) -> None:
    account = import_graph(shipped.find(args.mapping), args.out, args.data)
    show.result(account, show.account, args.json)
    if account["undescribed"]:
        log.info("Next, describe the relations marked TODO in %s", args.out / "relations.yaml")


def run_init(args: Namespace) -> None:
    print(*write_starter(args.folder, args.table), sep="\n")
    log.info("Next, in %s: higpt train --config recipe.yaml graph=YOUR_GRAPH", args.folder)


def run_relations_draft(args: Namespace) -> None:
    drafts = draft_table(load_undescribed(args.graph))
    if args.out:
        added = ", ".join(add_drafts(args.out, drafts))
        log.info("Drafted in %s: %s", args.out, added or "nothing, as every relation has an entry")
    else:
        print(dump_yaml({"relations": drafts}), end="")


def run_relations_lint(args: Namespace) -> int:
    path = shipped.find(args.table)
    document = read_yaml(path)
    folder = args.graph or (path.parent if find_table(path.parent, "edges") else None)
    remarks = lint(document, load_undescribed(folder) if folder else None)
    show.result(remarks, show.remarks, args.json)
    return 1 if remarks else 0


def run_relations_schema(args: Namespace) -> None:
    print(json.dumps(json_schema(), indent=1))
