import functools
import http.server
import json
import threading

import pytest

from higpt_kit import InputError, load_graph, shipped, to_frames
from higpt_kit.data.importing.importer import import_graph
from higpt_kit.data.importing.mapping import Mapping
from higpt_kit.yamlfile import read_yaml

PEOPLE = "ID,Name,City,Boss\n007,Ada,Paris,NULL\n2,{City},NULL,007\n3,=1+1,北京,007\n"
RATINGS = "007\tb1\t1\t2024-01-13\n2\tb1\t4.5\t2024-02-01\n3\tb2\t2\t2024-03-01\n"
MAPPING = """\
missing: "NULL"
tables:
  people: people.csv
  ratings: {path: ratings.txt, columns: [who, book, stars, day]}
  titles: {path: titles.txt, columns: [book, title], quotes: false, separator: tab}
nodes:
  - {table: people, type: person, id: id, text: "{name}, of {city}"}
  - {table: ratings, type: book, id: book, distinct: true, text: "{title}",
     join: {table: titles, on: book, take: title}}
edges:
  - {table: people, relation: reports_to, source: {type: person, id: id}, target: {type: person, id: boss}}
  - &rated {table: ratings, where: stars <= 2, relation: complains_about, time: day, weight: stars,
     source: {type: person, id: who}, target: {type: book, id: book}}
  - {<<: *rated, where: stars > 2, relation: 喜欢}
relations:
  reports_to: The source is managed by the target.
  complains_about: A reader found a book poor.
  喜欢: 读者喜爱一本书。
"""


@pytest.fixture
def imported(tmp_path_factory):
    def run(mapping=MAPPING, data=None, **files):
        folder = tmp_path_factory.mktemp("import")
        given = {"people": PEOPLE, "ratings": RATINGS, "titles": 'b1\t"Emma\nb9\tLost\n'} | files
        for name, content in given.items():
            (folder / (name + (".csv" if name == "people" else ".txt"))).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        (folder / "mapping.yaml").write_text(mapping, encoding="utf-8")
        try:
            return import_graph(folder / "mapping.yaml", folder / "out", data), folder / "out"
        except InputError:
            assert not (folder / "out").exists()
            raise

    return run


def rows(folder):
    nodes, edges = to_frames(load_graph(folder))
    edges["time"] = edges["time"].dt.strftime("%Y-%m-%d").fillna("")
    return nodes[["id", "text"]].values.tolist(), sorted(
        edges[["source_id", "relation", "target_id", "weight", "time"]].values.tolist()
    )


def test_keys_filters_templates_and_side_files(imported):
    account, folder = imported()
    assert rows(folder) == (
        [["007", "Ada, of Paris"], ["2", "{City}"], ["3", "=1+1, of 北京"], ["b1", '"Emma'], ["b2", ""]],
        [
            ["007", "complains_about", "b1", 1, "2024-01-13"],
            ["2", "reports_to", "007", 1, ""],
            ["2", "喜欢", "b1", 4.5, "2024-02-01"],
            ["3", "complains_about", "b2", 2, "2024-03-01"],
            ["3", "reports_to", "007", 1, ""],
        ],
    )
    assert all(step["rows"] == step["kept"] + sum(step["rest"].values()) for step in account["steps"])
    assert {"empty end": 1} in [step["rest"] for step in account["steps"]]


def test_files_as_people_save_them(imported):
    saved = (
        "\ufeffStaff list\r\n\r\n"
        + PEOPLE.replace(",", ";").replace("Name", " NAME ").replace("\n", "\r\n")
        + ";;;\r\n"
    )
    ratings = RATINGS.replace("4.5", "4,5").replace("2024-01-13", "13.01.2024").replace("2024-02-01", "01.02.2024")
    assert rows(imported(people=saved, ratings=ratings)[1]) == rows(imported()[1])


def test_another_encoding_must_be_stated(imported):
    with pytest.raises(InputError, match=r"people.csv, line 4: the text is not UTF-8.*`encoding`"):
        imported(people=PEOPLE.encode("gb18030"))
    assert rows(imported("encoding: gb18030\n" + MAPPING, people=PEOPLE.encode("gb18030"))[1]) == rows(imported()[1])


def test_no_column_shifts_silently(imported):
    people = PEOPLE + "4,Bo, Jr.,Rome,007\n\n5,Cy, Sr.,Oslo,2\n"
    with pytest.raises(InputError, match=r"people.csv, line 5: 5 fields.*2 rows have this fault: 5, 7.*overflow"):
        imported(people=people)
    _, folder = imported(MAPPING.replace("people.csv", "{path: people.csv, overflow: name}"), people=people)
    assert ["4", "Bo, Jr., of Rome"] in rows(folder)[0]
    account, folder = imported(MAPPING.replace("people.csv", "{path: people.csv, bad_rows: set_aside}"), people=people)
    assert [json.loads(line)["line"] for line in (folder / "set_aside.jsonl").read_text().splitlines()] == [
        5,
        7,
    ] and account["set_aside"] == 2


def test_an_unknown_end_stops_or_is_set_aside(imported):
    ratings = RATINGS + "\n8\tb1\t1\t2024-01-01\n2\tb2\t5\t2024-01-01\n9\tb1\t0\t2024-01-01\n"
    with pytest.raises(
        InputError,
        match=r"ratings.txt, line 5: who '8' is no person.*mapping.yaml, line 12.*2 rows have this fault: 5, 7",
    ):
        imported(ratings=ratings)
    _, folder = imported(MAPPING.replace("time: day", "time: day, unknown_ends: set_aside"), ratings=ratings)
    aside = [json.loads(line) for line in (folder / "set_aside.jsonl").read_text().splitlines()]
    assert [(row["line"], row["row"][0]) for row in aside] == [(5, "8"), (7, "9")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("id: boss", "id: bos", r"people.csv, line 1: the header lacks bos.*mapping.yaml, line 3"),
        ("table: titles", "table: title", r"mapping.yaml, line 8: 'title' is not under `tables`"),
        (" distinct: true,", "", r"ratings.txt, line 2: the id 'b1' is empty or repeated"),
        ("stars <= 2", "stars", r"mapping.yaml, line 12: .*write a condition"),
        ("stars <= 2", "book <= 2", r"ratings.txt, line 1: book 'b1' is not a plain number"),
        ("people.csv", "nowhere.csv", r"nowhere.csv can't be read"),
    ],
)
def test_a_faulty_mapping_is_located(imported, old, new, message):
    with pytest.raises(InputError, match=message):
        imported(MAPPING.replace(old, new))


def test_urls(imported):
    _, folder = imported()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        assert rows(imported(data=url, people="not read")[1]) == rows(folder)
        with pytest.raises(InputError, match="can't be fetched"):
            imported(data=url + "/none")
        server.shutdown()


def test_an_undescribed_relation_is_drafted_and_cannot_be_trained_on(imported, higpt):
    account, folder = imported(MAPPING.replace("  reports_to: The source is managed by the target.\n", ""))
    assert account["undescribed"] == ["reports_to"] and higpt("info", folder)[0] == 0
    status, _, error = higpt("train", f"graph={folder}")
    assert status == 2 and "relations.yaml, line 5: the description of reports_to is still a draft" in error


@pytest.mark.parametrize("path", sorted((shipped.RECIPES / "imports").iterdir()), ids=lambda path: path.name)
def test_the_shipped_mappings_are_valid(path):
    mapping = read_yaml(path).validate(Mapping)
    assert {rule.table for rule in (*mapping.nodes, *mapping.edges)} <= mapping.tables.keys()
