"""The commands of the classic methods."""

from argparse import Namespace
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

from higpt_kit.cli import show
from higpt_kit.config import load_settings
from higpt_kit.config.classic import BaselineSettings, EmbedSettings, NFASettings, SkeletonSettings
from higpt_kit.data.plain import read_graph
from higpt_kit.errors import InputError
from higpt_kit.files import check_output, require_new
from higpt_kit.progress import log
from higpt_kit.yamlfile import Model


def _settings(model: type[Model], args: Namespace) -> Model:
    return load_settings(model, args.config, [*args.settings, *args.options])


def _write(frames: Iterable[Any], args: Namespace) -> None:
    import pyarrow as pa

    from higpt_kit.data.frames import write_tables

    parts = (pa.Table.from_pandas(frame, preserve_index=False) for frame in frames)
    if args.out:
        write_tables(args.out, parts)
    else:
        show.lines(row for part in parts for batch in part.to_batches(10_000) for row in batch.to_pylist())


def run_nfa(args: Namespace) -> None:
    settings = _settings(NFASettings, args)
    if args.out:
        check_output(args.out, args.overwrite)
    from higpt_kit.classic.nfa import nfa_table

    _write([nfa_table(read_graph(args.graph), settings)], args)


def run_baselines(args: Namespace) -> None:
    settings = _settings(BaselineSettings, args)
    name = Path(args.graph).resolve().name.partition(".")[0]
    folders = (Path("runs") / f"{name}-baselines{f'-{number}' * (number > 1)}" for number in count(1))
    require_new(out := args.out or next(folder for folder in folders if not folder.exists()))
    if args.masks < 0:
        raise InputError(f"--masks is {args.masks}. Rows count from 0.")
    from higpt_kit.pipeline.baselines import compare

    graph = args.graph if args.run else read_graph(args.graph, split=args.masks)
    show.result(compare(graph, settings, args.run, args.predictions, out), show.systems, args.json)
    log.info("The table and the plot are in %s", out / "report.html")


def run_compress(args: Namespace) -> None:
    settings = _settings(SkeletonSettings, args)
    require_new(args.out)
    from higpt_kit.classic.skeleton.compress import skeleton_of, targets_of

    graph = read_graph(args.graph)
    skeleton = skeleton_of(graph, targets_of(graph, settings), settings)
    skeleton.save(args.out)
    show.result(skeleton.summary, show.skeleton, args.json)


def run_embed(args: Namespace) -> None:
    settings = _settings(EmbedSettings, args)
    require_new(args.out)
    graph = read_graph(args.graph)
    from higpt_kit.classic.links.embed import embed_graph

    embeddings = embed_graph(graph, settings)
    embeddings.save(args.out)
    show.result(embeddings.report, show.systems, args.json)
    log.info("Next: higpt recommend %s --node ID", args.out)


def run_recommend(args: Namespace) -> None:
    if args.out:
        check_output(args.out, args.overwrite)
    from higpt_kit.classic.links.embeddings import Embeddings

    embeddings = Embeddings.load(args.folder)
    if args.type and not args.node:
        raise InputError("--type says what type the --node ids have. Name some nodes too.")
    named = [(args.type, name) if args.type else name for name in args.node or ()]
    sources = embeddings.find(named, "--type", args.relation) if named else None
    _write(embeddings.recommendations(sources, args.k, args.relation), args)
