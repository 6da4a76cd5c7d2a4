"""IMDB as MAGNN selects it: films of three genres, each with its director and three main actors."""

from pathlib import Path

import pandas as pd
from sources import Downloads, write_folder

from higpt_kit import shipped
from higpt_kit.yamlfile import read_yaml

GENRES = r"\b(Action|Comedy|Drama)\b"  # a film's label is the first of these that it lists
FEATURES = ["duration", "budget", "content_rating", "imdb_score"]
PEOPLE = {
    "directed": ("director", ["director_name"]),
    "acted_in": ("actor", ["actor_1_name", "actor_2_name", "actor_3_name"]),
}


def imdb(downloads: Downloads, out: Path) -> None:
    films = pd.read_csv(downloads.path("cynricfu/MAGNN/data/raw/IMDB/movie_metadata.csv"))
    keywords = films["plot_keywords"].fillna("").str.replace("|", ", ")
    films = films.assign(
        id=films["movie_imdb_link"].str.extract(r"(tt\d+)")[0],
        type="movie",
        text=(films["movie_title"].str.strip() + ". " + keywords).str.strip(),
        label=films["genres"].str.extract(GENRES)[0],
        time=films["title_year"].astype("Int64"),
    )
    # The file lists some films twice, which would put a test film's copy among the training ones.
    films = films.dropna(subset=["director_name", "actor_1_name", "label"]).drop_duplicates("id")
    table = read_yaml(shipped.TABLES / "film.yaml").data["relations"]
    relations = {}
    nodes = [films[["id", "type", "text", "label", "time", *FEATURES]]]
    edges = []
    for relation, (kind, columns) in PEOPLE.items():
        relations[relation] = {"description": table[relation]["description"], "source": kind, "target": "movie"}
        pairs = films.melt("id", columns, value_name="source_id")[["source_id", "id"]].dropna().drop_duplicates()
        people = pairs["source_id"].unique()
        nodes.append(pd.DataFrame({"id": people, "type": kind, "text": people}))
        pairs = pairs.rename(columns={"id": "target_id"})
        edges.append(pairs.assign(source_type=kind, relation=relation, target_type="movie"))
    write_folder(out, relations, nodes=pd.concat(nodes), edges=pd.concat(edges))
