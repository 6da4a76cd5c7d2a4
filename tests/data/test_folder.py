import gzip
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from higpt_kit import shipped
from higpt_kit.data.folder import load_graph
from higpt_kit.errors import InputError
from higpt_kit.graph.adjacency import Adjacency
from higpt_kit.graph.relations import Entry
from higpt_kit.graph.store import TRAIN
from higpt_kit.graph.summary import summarise
from higpt_kit.graph.text import clean
from tests.helpers import write_graph

NODES = "id,type,text,label\n007,user,<b>Ada</b>   L.,x\nNA,user,Bo,y\n1e5,post,,\n"
HEADER = "source_type,relation,target_type,source_id,target_id,split,time,weight\n"
EDGES = HEADER + (
    "user,knows,user,007,NA,test,2024-03-20,1.5\nuser,knows,user,NA,007,train,2024-01-02,2\n"
    "user,NO,post,007,1e5,,2024-02-01,\n"
)
TABLE = (
    "relations:\n  knows:\n    description: They have met.\n    symmetric: true\n  NO:\n    description: "
    "Refuses.\n    source: user\n"
)


def folder_with(path, nodes=NODES, edges=EDGES, table=TABLE):
    for name, content in (("nodes.csv", nodes), ("edges.csv", edges), ("relations.yaml", table)):
        (path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def facts(graph):
    edges = graph.edges
    return (
        summarise(graph),
        list(graph.nodes.ids),
        list(graph.nodes.text),
        [part.tolist() for part in (edges.source, edges.target, edges.split, edges.time, edges.weight)],
    )


def test_ids_stay_as_typed_and_repeats_merge(tmp_path):
    graph = load_graph(folder_with(tmp_path))
    assert graph.nodes.ids == ["007", "NA", "1e5"]
    assert graph.nodes.text == ["Ada L.", "Bo", ""]
    assert graph.nodes.words(2) == "post"
    assert summarise(graph)["edges"] == {"NO": 1, "knows": 1}
    merged = graph.edges[graph.edges.relation == graph.relation_index["knows"]]
    assert (merged.split[0], merged.weight[0]) == (TRAIN, 3.5)
    assert merged.time[0] == pd.Timestamp("2024-01-02", tz="UTC").timestamp()


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + EDGES.replace("\n", "\r\n"),
        EDGES.replace(",", ";").replace("1.5", "1,5"),
        EDGES.replace(",", "\t"),
        "Edges, as exported\n\n" + EDGES + ",,,,,,,\n\n",
        EDGES.replace(HEADER, HEADER.replace("_", " ").title()).replace("train", " Train "),
        EDGES.replace("2024-03-20", "20/03/2024").replace("2024-01-02", "02/01/2024").replace("2024-02-01", "1/2/2024"),
        EDGES.replace("2024-03-20", "20 March 2024").replace("2024-01-02", "2024年1月2日"),
    ],
)
def test_files_as_people_save_them(tmp_path, saved):
    clean_result = facts(load_graph(folder_with(tmp_path)))
    assert facts(load_graph(folder_with(tmp_path, edges=saved))) == clean_result


def test_every_table_format(tmp_path):
    expected = facts(load_graph(folder_with(tmp_path)))
    (tmp_path / "nodes.csv").unlink()
    (tmp_path / "nodes.tsv.gz").write_bytes(gzip.compress(NODES.replace(",", "\t").encode()))
    pd.read_csv(
        tmp_path / "edges.csv", dtype={"source_id": str, "target_id": str}, keep_default_na=False, parse_dates=["time"]
    ).to_parquet(tmp_path / "edges.parquet")
    (tmp_path / "edges.csv").unlink()
    assert facts(load_graph(tmp_path)) == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nodes": NODES + "\n007,user,again,\n"}, r"nodes.csv, line 6: duplicate id '007', first given at .*line 2"),
        ({"nodes": NODES + 'a,user,"two\nlines",\nb,User,x,\n'}, r"nodes.csv, line 7: the type 'User'"),
        ({"nodes": NODES + "a,user,t,X\n"}, r"nodes.csv, line \d: the label"),
        ({"nodes": NODES + 'a,user,t,"open\nb,user,t,x\n'}, r"nodes.csv, line 5: .*Close the quote"),
        ({"nodes": NODES + "a,user,one, two,x\n"}, r"nodes.csv, line 5: 5 fields, but the header has 4"),
        ({"nodes": NODES.encode() + "a,user,café,\n".encode("latin-1")}, r"nodes.csv, line 5: .*not UTF-8"),
        ({"nodes": "id,type\n1,a\n"}, r"nodes.csv, line 1: the header lacks text"),
        ({"nodes": "id,type,text\n"}, r"nodes.csv has 0 nodes"),
        ({"edges": EDGES + "user,knows,user,007,Cy,,,\n"}, r"edges.csv, line 5: the target 'Cy' .* no node"),
        ({"edges": EDGES + "user,know,user,007,NA,,,\n"}, r"edges.csv, line 5: relation 'know' is missing.*'knows'"),
        ({"edges": EDGES + "post,NO,user,1e5,NA,,,\n"}, r"edges.csv, line 5: NO goes from .*relations.yaml, line 5"),
        ({"edges": EDGES + "user,knows,user,007,NA,later,,\n"}, r"edges.csv, line 5: split is 'later'"),
        ({"edges": EDGES + "user,knows,user,007,NA,,01/02/2024,\n"}, r"edges.csv, line 5: .*day or month"),
        ({"edges": EDGES + "user,knows,user,007,NA,,March,\n"}, r"edges.csv, line 5: .*not a whole date"),
        ({"edges": EDGES + 'user,knows,user,007,NA,,,"1,234"\n'}, r"edges.csv, line 5: .*thousands"),
        ({"table": TABLE + "    symetric: true\n"}, r"relations.yaml, line 8: unknown key .*'symmetric'"),
        ({"table": TABLE + "  knows:\n    description: Again.\n"}, r"relations.yaml, line 8: 'knows' is given twice"),
        ({"table": TABLE + "  new:\n    symmetric: true\n"}, r"relations.yaml, line 8: .*lacks 'description'"),
        ({"table": TABLE + "    example: a: b\n"}, r"relations.yaml, line 8: broken YAML"),
        ({"table": TABLE + '    example: "{head} x"\n'}, r"relations.yaml, line 8: .*no slot"),
    ],
)
def test_bad_input_names_file_line_and_cause(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        load_graph(folder_with(tmp_path, **change))


def test_an_alias_bomb_is_refused(tmp_path):
    bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
        f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 12)
    )
    with pytest.raises(InputError, match="expands past"):
        load_graph(folder_with(tmp_path, table=bomb))


@given(
    st.lists(
        st.text(st.characters(exclude_categories=["C", "Z"]) | st.sampled_from(' ,"\n;'), min_size=1)
        .map(str.strip)
        .filter(bool),
        min_size=2,
        max_size=6,
        unique=True,
    )
)
def test_any_id_survives_a_file(tmp_path_factory, ids):
    nodes = [{"id": name, "type": "t", "text": name} for name in ids]
    edges = [{"source_type": "t", "relation": "r", "target_type": "t", "source_id": ids[0], "target_id": ids[-1]}]
    folder = write_graph(tmp_path_factory.mktemp("ids"), nodes, edges, {"r": "words"})
    graph = load_graph(folder)
    shutil.rmtree(folder)
    assert graph.nodes.ids == ids
    assert (graph.edges.source[0], graph.edges.target[0]) == (0, len(ids) - 1)


def test_cleaning_takes_out_only_html():
    assert (
        clean('<p class="x">a &amp; b</p><script>x()</script>\n List<String>, a < b > c')
        == "a & b List<String>, a < b > c"
    )


def test_the_bundled_graph():
    graph = load_graph("wordnet")
    assert 10_000 <= len(graph.nodes) <= 20_000
    assert (graph.edge_counts >= 200).sum() >= 12
    assert sum(path.stat().st_size for path in (shipped.RECIPES / "wordnet").glob("*.gz")) < 1_000_000
    assert connected_components(Adjacency(graph).matrix())[0] == 1
    assert np.mean(graph.label_split == TRAIN) == pytest.approx(0.1, abs=0.001)
    described = Entry.model_fields.keys() - {"rule"}
    assert all(getattr(relation, name) not in (None, ()) for relation in graph.relations for name in described)


@pytest.mark.parametrize(
    ("typed", "weight"),
    [
        ("1,200.25", 1200.25),
        ("1.200,25", 1200.25),
        ("1\xa0200,25", 1200.25),
        ("1 200", 1200),
        ("1,200,000", 1.2e6),
        ("1.200", 1.2),
    ],
)
def test_numbers_that_can_mean_one_thing(tmp_path, typed, weight):
    graph = load_graph(folder_with(tmp_path, edges=f'{HEADER}user,knows,user,007,NA,,,"{typed}"\n'))
    assert graph.edges.weight[0] == pytest.approx(weight)
