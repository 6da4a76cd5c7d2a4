"""What the commands on graphs and relation tables print."""

from higpt_kit.arrays import Row
from higpt_kit.cli.show.terminal import table


def skeleton(found: Row) -> None:
    print(
        "{targets:,} targets. Of {background_before:,} background nodes, {bridges:,} bridges and {affiliations:,} "
        "affiliations were fetched.\n{background_after:,} remain, a compression rate of {compression_rate:.1%}. "
        "{edges_before:,} edges became {edges_after:,}.".format(**found)
    )


def remarks(found: list[dict[str, str]]) -> None:
    for remark in found:
        print(f"{remark['place']}: {remark['relation']}: {remark['message']} [{remark['kind']}]")
    print(f"{len(found)} to look at." if found else "Nothing to fix.")


def account(found: Row) -> None:
    rows = []
    for step in found["steps"]:
        rest = "; ".join(f"{count:,} {why}" for why, count in step["rest"].items())
        if rest or step["makes"] != "read":
            rows.append([step["table"], step["makes"], f"{step['rows']:,}", f"{step['kept']:,}", rest])
    table(["table", "makes", "rows", "imported", "the rest"], rows)
    nodes, edges = (sum(found["graph"][name].values()) for name in ("nodes", "edges"))
    print(f"\n{nodes:,} nodes and {edges:,} edges, after {found['repeats_merged']:,} repeats were merged.")
    if found["set_aside"]:
        print(f"{found['set_aside']:,} rows are in set_aside.jsonl, each with its line and reason.")


def info(found: Row) -> None:
    labels = found["labels"]
    no_text = found["nodes_without_text"]
    rows = (
        [kind, f"{count:,}", f"{no_text[kind]:,}", len(labels[kind]), f"{sum(labels[kind].values()):,}"]
        for kind, count in found["nodes"].items()
    )
    table(["node type", "nodes", "without text", "labels", "labelled"], rows)
    print()
    rows = ([name, f"{count:,}", found["ends"][name]] for name, count in found["edges"].items())
    table(["relation", "edges", "ends"], rows)
    timed = "with" if found["timed"] else "without"
    print(f"\n{found['isolated_nodes']:,} isolated nodes, {found['negatives']:,} negatives, edges {timed} time.")
    if found["undescribed"]:
        print(f"Still to describe: {', '.join(found['undescribed'])}")
    if found["features"]:
        print(f"Feature columns: {', '.join(found['features'])}")
