"""Cut a graph folder from Princeton WordNet 3.0.

    python recipes/wordnet/cut.py /usr/share/wordnet recipes/wordnet     # the bundled slice: words only
    python recipes/wordnet/cut.py /usr/share/wordnet wordnet-all --all   # every synset, with its gloss

Debian's `wordnet-base` installs the WordNet folder. The file format is that of wndb(5).
"""

import argparse
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from higpt_kit import shipped

SEED_EDGES = 420  # of each relation, so that even the rare ones can be tested
SIZE = 15_000
PARTS = {"noun": "noun", "verb": "verb", "adj": "adjective", "adv": "adverb"}
# Of a pointer and its inverse, one is kept.
POINTERS = {
    "@": "kind_of",
    "@i": "instance_of",
    "#m": "member_of",
    "#p": "part_of",
    "#s": "ingredient_of",
    ";c": "topic",
    ";r": "region",
    ";u": "usage",
    "+": "derivation",
    "\\": "pertains_to",
    "!": "opposite_of",
    "&": "similar_to",
    "^": "see_also",
    "$": "verb_group",
    "=": "attribute",
    "*": "entails",
    ">": "causes",
}
SYMMETRIC = ("derivation", "opposite_of", "similar_to", "see_also", "verb_group", "attribute")
# By file number, from lexnames(5).
CLASSES = (
    "adj.all adj.pert adv.all noun.Tops noun.act noun.animal noun.artifact noun.attribute noun.body noun.cognition "
    "noun.communication noun.event noun.feeling noun.food noun.group noun.location noun.motive noun.object "
    "noun.person noun.phenomenon noun.plant noun.possession noun.process noun.quantity noun.relation noun.shape "
    "noun.state noun.substance noun.time verb.body verb.change verb.cognition verb.communication verb.competition "
    "verb.consumption verb.contact verb.creation verb.emotion verb.motion verb.perception verb.possession "
    "verb.social verb.stative verb.weather adj.ppl"
)


def synsets(folder: Path) -> Iterator[tuple[str, list[str], str]]:
    for suffix, part in PARTS.items():
        for line in (folder / f"data.{suffix}").read_text(encoding="utf-8").splitlines():
            if not line.startswith(" "):
                fields, _, gloss = line.partition("|")
                yield part, fields.split(), gloss.strip()


def read(folder: Path, glosses: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    def key(offset: str, letter: str) -> str:
        return letter.replace("s", "a") + offset  # a satellite is an adjective

    nodes, links, classes = [], [], CLASSES.split()
    for part, fields, gloss in synsets(folder):
        name, end = key(fields[0], fields[2]), 4 + 2 * int(fields[3], 16)
        text = ", ".join(re.sub(r"\(\w+\)$", "", word).replace("_", " ") for word in fields[4:end:2])
        nodes.append((name, part, f"{text}: {gloss}" if glosses else text, classes[int(fields[1])]))
        for at in range(end + 1, end + 1 + 4 * int(fields[end]), 4):
            if (relation := POINTERS.get(fields[at])) and (other := key(fields[at + 1], fields[at + 2])) != name:
                links.append((relation, *(sorted([name, other]) if relation in SYMMETRIC else [name, other])))
    edges = pd.DataFrame(links, columns=["relation", "source_id", "target_id"]).drop_duplicates()
    return pd.DataFrame(nodes, columns=["id", "type", "text", "label"]).set_index("id"), edges


def connected_slice(nodes: pd.DataFrame, edges: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """Some edges of every relation, all that their ends are kinds of, and then neighbours at random."""
    source, target = (nodes.index.get_indexer(edges[end]) for end in ("source_id", "target_id"))
    keep = np.zeros(len(nodes), dtype=bool)
    for rows in edges.groupby("relation").indices.values():
        seeds = rng.permutation(rows)[:SEED_EDGES]
        keep[source[seeds]] = keep[target[seeds]] = True
    upward = edges["relation"].isin(["kind_of", "instance_of"]).to_numpy()
    while (missing := upward & keep[source] & ~keep[target]).any():
        keep[target[missing]] = True
    while True:
        inside = keep[source] & keep[target]
        links = coo_array((np.ones(inside.sum()), (source[inside], target[inside])), shape=(len(nodes),) * 2)
        _, component = connected_components(links, directed=False)
        largest = component == np.bincount(component).argmax()
        if largest.sum() >= SIZE:
            return largest
        border = rng.permutation(np.flatnonzero(keep[source] != keep[target]))[:100]
        keep[source[border]] = keep[target[border]] = True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wordnet", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--all", action="store_true", help="write every synset, with its gloss")
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    nodes, edges = read(args.wordnet, glosses=args.all)
    if not args.all:
        nodes = nodes[connected_slice(nodes, edges, rng)]
        edges = edges[edges["source_id"].isin(nodes.index) & edges["target_id"].isin(nodes.index)]
    tenth = rng.permutation(len(nodes)) * 10 // len(nodes)
    nodes = nodes.assign(split=np.array(["train", "valid", *["test"] * 8])[tenth])
    edges = edges.assign(**{f"{end}_type": edges[f"{end}_id"].map(nodes["type"]) for end in ("source", "target")})
    args.out.mkdir(parents=True, exist_ok=True)
    packed = {"method": "gzip", "mtime": 0}
    nodes.to_csv(args.out / "nodes.csv.gz", compression=packed)
    columns = ["source_type", "relation", "target_type", "source_id", "target_id"]
    edges[columns].to_csv(args.out / "edges.csv.gz", index=False, compression=packed)
    header = (args.wordnet / "data.noun").read_text(encoding="utf-8").splitlines()
    licence = [line[4:].strip() for line in header if line.startswith(" ")]
    (args.out / "LICENSE").write_text("\n".join(licence) + "\n", encoding="utf-8")
    if args.out.resolve() != shipped.RECIPES / "wordnet":
        shutil.copyfile(shipped.TABLES / "wordnet.yaml", args.out / "relations.yaml")


if __name__ == "__main__":
    main()
