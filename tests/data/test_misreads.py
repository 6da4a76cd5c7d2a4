"""Files as R, pandas, databases and spreadsheets write them, with the value that each must give."""

from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from higpt_kit import InputError, from_frames, load_graph, read_graph, save_graph, to_frames
from higpt_kit.classic.nodes.problem import pose
from higpt_kit.classic.skeleton.compress import compress
from higpt_kit.config.classic import BaselineSettings
from higpt_kit.data.cells import parse_date
from higpt_kit.data.node_lists import find_node
from higpt_kit.graph.patch import subgraph

HEADER = "source_type,relation,target_type,source_id,target_id"
EDGES = f"{HEADER}\nt,r,t,1,2\n"
TABLE = "relations: {r: The source has met the target.}\n"
NAMED = (
    "id,type,text,Name,Aliases,Label,Label Time\n"
    '1,t,a film about boats,"Harbour: The Return, Part 2",Harbour 2| Back | ,x,2024-03-01\n'
    "2,t,Dust: a song,NULL,,y,\n3,t,a song,Snow,,y,2024-03-02\n"
)


@pytest.fixture
def read(tmp_path):
    def load(nodes, edges=EDGES, table=TABLE, encoding="utf-8"):
        (tmp_path / "nodes.csv").write_text(nodes, encoding=encoding)
        (tmp_path / "edges.csv").write_text(edges, encoding=encoding)
        (tmp_path / "relations.yaml").write_text(table)
        return load_graph(tmp_path)

    return load


def nodes_with(column, *cells):
    rows = "".join(f'{row},t,a node,"{cell}"\n' for row, cell in enumerate(cells, 1))
    return f"id,type,text,{column}\n{rows}"


def labels(graph):
    return [graph.labels[index].name if index >= 0 else None for index in graph.label]


def names(graph):
    return [graph.nodes.name(node) for node in range(len(graph.nodes))]


def seconds(*day):
    return datetime(*day, tzinfo=UTC).timestamp()


def test_a_file_saved_by_r(read):
    nodes = '"","id","type","text","label","split"\n"1","1","t","Ann","cook","train"\n"2","2","t","Bob",NA,NA\n'
    graph = read(nodes + '"3","NA","t","Cy","cyclist","test"\n', EDGES + "t,r,t,2,NA\n")
    assert graph.nodes.ids == ["1", "2", "NA"]
    assert labels(graph) == ["cook", None, "cyclist"]
    assert len(graph.edges) == 2
    assert not graph.nodes.features


@pytest.mark.parametrize("marker", ["NA", "NULL", "\\N", "#N/A", "nan", "<NA>"])
def test_a_null_marker_is_no_label_unless_the_table_describes_it(read, tmp_path, marker):
    nodes = nodes_with("label", "None", marker, "Na")
    assert labels(read(nodes)) == ["None", None, "Na"]
    nodes = nodes_with("label", "mild", marker)
    graph = read(nodes, table=f"{TABLE}labels: {{t: {{'{marker}': '{marker}'}}}}")
    save_graph(graph, tmp_path / "copy")
    assert labels(graph) == labels(load_graph(tmp_path / "copy")) == ["mild", marker]


def test_na_among_two_letter_codes_could_be_either(read):
    nodes = nodes_with("label", "EU", "NA", "AS")
    with pytest.raises(InputError, match=r"line 3: label 'NA' could be a code like 'AS', or no label"):
        read(nodes)
    assert labels(read(nodes, table=TABLE + "labels: {t: {NA: North America}}")) == ["EU", "NA", "AS"]


def test_whole_labels_and_keys_written_as_floats(read):
    nodes = nodes_with("label", "1.0", "1", "2.5", "10")
    graph = read(nodes, f"{HEADER}\nt,r,t,1.0,4\n", TABLE + "labels: {t: {1.0: spam}}")
    assert labels(graph) == ["1", "1", "2.5", "10"]
    assert graph.labels[0].words == "spam"
    assert graph.show(graph.edges.source[0], 0, graph.edges.target[0]) == "1 -r-> 4"
    assert find_node(graph.nodes, "2.0", "graph") == 1


def test_an_accent_is_the_same_however_it_is_encoded(read):
    graph = read("id,type,text,label\né,t,,café\n2,t,,cafe\u0301\n", f"{HEADER}\nt,r,t,2,e\u0301\n")
    assert labels(graph) == ["café", "café"]
    assert graph.edges.target.tolist() == [0]


@pytest.mark.parametrize("cells", [("1,200.5", "1,000", "1.250"), ("1.200,5", "1.000", "1,250")])
def test_a_column_shows_its_thousands_mark(read, cells):
    assert read(nodes_with("time", *cells)).nodes.time.tolist() == [1200.5, 1000, 1.25]


def test_an_id_as_typed_comes_before_its_number(read):
    graph = read("id,type,text\n1,t,\n1.0,t,\n", f"{HEADER}\nt,r,t,1.0,1\n")
    assert (graph.edges.source[0], graph.edges.target[0]) == (1, 0)


def test_a_target_column_has_the_same_rules_as_labels(read):
    graph = read(nodes_with("grade", *["1.0", "2", "NULL", "2.0"] * 5))
    problem = pose(graph, BaselineSettings(target="grade", split="rh"))
    assert problem.classes == ["2", "1"]
    assert sum(map(len, problem.asked)) == 15


def test_other_names_for_the_columns(read):
    nodes = "id,type,text,Labels,timestamp,date\n1,t,a,x,5,1990-01-01\n2,t,b,y,6,\n"
    graph = read(nodes, f"{HEADER},Timestamp,Weights\nt,r,t,1,2,7,2\nt,r,t,2,1,8,3\n")
    assert labels(graph) == ["x", "y"]
    assert graph.nodes.time.tolist() == [5, 6]
    assert list(graph.nodes.features) == ["date"]
    assert graph.edges.time.tolist() == [7, 8]
    assert graph.edges.weight.tolist() == [2, 3]
    both = read("id,type,text,label,Labels\n1,t,a,x,p\n2,t,b,y,q\n")
    assert labels(both) == ["x", "y"]
    assert list(both.nodes.features) == ["Labels"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-8-sig"])
def test_unicode_text(read, encoding):
    graph = read("id\ttype\ttext\r\n1\tt\tKöln\r\n2\tt\t北京\r\n", encoding=encoding)
    assert graph.nodes.text == ["Köln", "北京"]


def test_two_digit_years(read):
    graph = read(nodes_with("time", "1/17/69", "2/3/24", "17-Jan-45"))
    assert graph.nodes.time.tolist() == [seconds(1969, 1, 17), seconds(2024, 2, 3), seconds(1945, 1, 17)]
    with pytest.raises(InputError, match=r"line 2: time '1/17/28' and '1/17/31' could lie in one century or in two"):
        read(nodes_with("time", "1/17/28", "1/17/31"))


def test_any_date_of_the_graph_settles_day_or_month(read):
    plain, settled = "01/02/2024", "20/03/2024"
    for in_nodes, in_edges in ((plain, settled), (settled, plain)):
        graph = read(nodes_with("time", in_nodes, ""), f"{HEADER},time\nt,r,t,1,2,{in_edges}\n")
        assert graph.day_first is True
        assert {graph.nodes.time[0], graph.edges.time[0]} == {seconds(2024, 2, 1), seconds(2024, 3, 20)}
    assert read(nodes_with("time", "2024-03-20", "")).day_first is None
    with pytest.raises(ValueError, match="2024-02-01 or 2024-01-02"):
        parse_date(plain)


@given(st.dates(date(1930, 1, 1), date(2029, 12, 31)), st.sampled_from("/.-"), st.sampled_from("Yy"), st.booleans())
def test_any_date_in_a_known_order(day, mark, year, day_first):
    pattern = mark.join(["%d", "%m", f"%{year}"] if day_first else ["%m", "%d", f"%{year}"])
    assert parse_date(day.strftime(pattern), day_first) == seconds(day.year, day.month, day.day)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Harbour: The Return", "Harbour: The End", "10,000 Steps"], None),
        (["Heat (1995)", "Heat (1986)", "The Good, the Bad and the Ugly"], None),
        (["rain", "dust", "fog", "hail", "sleet", "snow, falling"], None),
        (["rain", "dog, hound", "perm, permanent wave"], ["rain", "dog", "perm"]),
        (
            ["Harbour: The Return: a film", "10,000 Steps: a film", "dog: a pet: loyal"],
            ["Harbour: The Return", "10,000 Steps", "dog"],
        ),
        (["Ada, of Paris", "Bo: Sales Manager, in Rome", "北京：中国的首都"], ["Ada", "Bo", "北京"]),
    ],
)
def test_titles_stay_whole_and_descriptions_are_cut(read, texts, expected):
    graph = read("id,type,text\n" + "".join(f'{row},t,"{text}"\n' for row, text in enumerate(texts, 1)))
    assert names(graph) == (expected or texts)


def test_names_aliases_and_label_times_survive_copies_and_patches(read, tmp_path):
    graph = read(NAMED)
    save_graph(graph, tmp_path / "copy")
    for each in (graph, load_graph(tmp_path / "copy"), from_frames(*to_frames(graph), {"r": "Words."})):
        assert names(each) == ["Harbour: The Return, Part 2", "Dust", "Snow"]
        assert each.nodes.aliases == [("Harbour 2", "Back"), (), ()]
        np.testing.assert_array_equal(each.nodes.label_time, [seconds(2024, 3, 1), np.nan, seconds(2024, 3, 2)])
        assert not each.nodes.features
    part = subgraph(graph, np.array([False, True, True]))
    assert names(part) == ["Dust", "Snow"]
    assert part.nodes.label_time[1] == seconds(2024, 3, 2)
    assert read(nodes_with("label_time", "", "NA")).nodes.label_time is None
    with pytest.raises(InputError, match="line 2: label_time is a date, but the graph's other times are numbers"):
        read(NAMED, f"{HEADER},time\nt,r,t,1,2,5\n")


def test_a_compressed_target_keeps_its_name(read, tmp_path):
    compress(read(NAMED), ["1"], strategy="gamma").save(tmp_path / "small")
    small = load_graph(tmp_path / "small")
    assert small.nodes.text == ["a film about boats; Dust: a song"]
    assert names(small) == ["Harbour: The Return, Part 2"]
    assert small.nodes.aliases == [("Harbour 2", "Back")]
    assert small.nodes.label_time.tolist() == [seconds(2024, 3, 1)]


def test_names_that_repeat_are_a_feature_too(read):
    graph = read(nodes_with("name", "red", "red", "blue", "red"))
    assert graph.nodes.features["name"].to_pylist() == names(graph) == ["red", "red", "blue", "red"]


@pytest.mark.parametrize(
    ("cells", "dtype", "first"),
    [
        *(
            (["x", gap], object, "x")
            for gap in (None, np.nan, pd.NA, pd.NaT, Decimal("NaN"), np.datetime64("NaT", "s"))
        ),
        *((["x", None], dtype, "x") for dtype in ("str", "string", "category")),
        *(([1.0, None], dtype, "1") for dtype in (object, "float32", "Int64", "Float64", "category", "Sparse[float]")),
        ([True, None], "boolean", "true"),
    ],
)
def test_every_missing_value_of_a_frame(cells, dtype, first):
    column = pd.Series(cells, dtype=dtype)
    nodes = pd.DataFrame({"id": [1, 2], "type": "t", "text": column, "label": column, "aliases": [["a", "b"], None]})
    edges = pd.DataFrame([["t", "r", "t", 1, 2]], columns=HEADER.split(","))
    graph = from_frames(nodes, edges, {"r": "Words."})
    assert labels(graph) == [first, None]
    assert graph.nodes.text[1] == ""
    assert graph.nodes.aliases == [("a", "b"), ()]


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("source,target\n1,2.0\n2,3.0\n", [1, 1]),
        ("1 2.0\n2 3.0\n", [1, 1]),
        ("from,to\n1.0,2\n2.0,3\n", [1, 1]),
        ("1 2 0.5\n2 3 2.0\n", [0.5, 2]),
    ],
)
def test_an_edge_list_with_a_float_column(tmp_path, text, weights):
    (tmp_path / "list.txt").write_text(text)
    graph = read_graph(tmp_path / "list.txt")
    assert graph.nodes.ids == ["1", "2", "3"]
    assert graph.edges.weight.tolist() == weights


def test_float_labels_in_arrays(tmp_path):
    np.savez(tmp_path / "a.npz", edges=np.array([[0, 1], [2, 3]]), node_labels=np.array([1, -1, np.nan, 0]))
    assert labels(read_graph(tmp_path / "a.npz")) == ["1", None, None, "0"]
