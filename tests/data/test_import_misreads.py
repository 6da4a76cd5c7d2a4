"""Keys, joins, conditions and downloads in an import."""

import gzip
import http.server
import threading
from urllib.parse import unquote

import pytest

from higpt_kit import InputError, load_graph, to_frames
from higpt_kit.data.importing.importer import import_graph

SONGS = (
    "song,title,style,after,day,timestamp\n"
    "1,Rain,2,,01/02/2024,5\n2,Dust: Part 2,2,1.0,20/03/2024,6\n3,Snow,1,1.0,31/12/2023,7\n"
)
STYLES = "style,called\n1,folk\n2,jazz\n"


@pytest.fixture
def imported(tmp_path_factory):
    def run(node="", edge="", songs=SONGS, styles=STYLES, path="songs.csv"):
        folder = tmp_path_factory.mktemp("import")
        (folder / "songs.csv").write_text(songs)
        (folder / "styles.csv").write_text(styles)
        (folder / "mapping.yaml").write_text(
            f"tables: {{songs: '{path}', styles: styles.csv}}\n"
            f"nodes: [{{table: songs, type: song, id: song, {node}}}]\n"
            "edges: [{table: songs, relation: follows, source: {type: song, id: song},\n"
            f"  target: {{type: song, id: after}}, {edge}}}]\n"
            "relations: {follows: The source is played after the target.}\n",
            encoding="utf-8",
        )
        import_graph(folder / "mapping.yaml", folder / "out")
        return to_frames(load_graph(folder / "out"))

    return run


@pytest.mark.parametrize("gap", ["", "NA", "\\N", "NULL"])
def test_a_key_column_with_gaps(imported, gap):
    _, edges = imported(songs=SONGS.replace(",,", f",{gap},"))
    assert edges[["source_id", "target_id"]].values.tolist() == [["2", "1"], ["3", "1"]]


def test_a_row_of_totals_is_no_node(imported):
    songs = SONGS + "Total,,5,,,18\n"
    with pytest.raises(InputError, match="line 5: song is 'Total'"):
        imported(songs=songs)
    assert imported("where: song != total", songs=songs)[0]["id"].tolist() == ["1", "2", "3"]


def test_a_label_in_two_spellings_is_found_in_its_own_file(imported):
    with pytest.raises(InputError, match=r"songs.csv, line \d: the label"):
        imported("label: title", songs=SONGS.replace("Snow", "RAIN"))


def test_a_join_on_a_foreign_key(imported):
    rule = "label: called, join: {{table: styles, on: style, take: called, {}}}".format
    with pytest.raises(InputError, match=r"mapping.yaml, line 2: .*`by: style` or `by: song`"):
        imported(rule(""))
    assert imported(rule("by: style"))[0]["label"].tolist() == ["jazz", "jazz", "folk"]
    assert imported(rule("by: song"))[0]["label"].tolist() == ["folk", "jazz", ""]
    coded = {"songs": SONGS.replace(",2,", ",j,").replace(",1,", ",f,"), "styles": "style,called\nf,folk\nj,jazz\n"}
    assert imported(rule(""), **coded)[0]["label"].tolist() == ["jazz", "jazz", "folk"]


@pytest.mark.parametrize(
    ("condition", "sources"),
    [
        ("day > 2024-01-01", ["2"]),
        ("day <= '2024-01-01'", ["3"]),
        ("day < 01/04/2024", ["2", "3"]),
        ("day == 2024-03-20", ["2"]),
        ("day not in 20/03/2024, 01/02/2024", ["3"]),
    ],
)
@pytest.mark.parametrize("timed", ["", "time: day"])
def test_conditions_on_dates(imported, condition, sources, timed):
    assert imported(edge=f'where: "{condition}", {timed}')[1]["source_id"].tolist() == sources


def test_numbers_are_not_compared_with_a_date(imported):
    with pytest.raises(InputError, match="line 2: timestamp is a number"):
        imported(edge="where: timestamp > 2024-01-01")


def test_names_aliases_labels_and_their_times(imported):
    rule = 'name: title, text: "out on {day}", aliases: [song, style], label: after, label_time: day'
    nodes, _ = imported(f"{rule}, features: timestamp", songs=SONGS.replace(",,", ",#N/A,"))
    assert nodes["name"].tolist() == ["Rain", "Dust: Part 2", "Snow"]
    assert nodes["text"][0] == "out on 01/02/2024"
    assert nodes["aliases"].tolist() == ["1|2", "2|2", "3|1"]
    assert nodes["label"].tolist() == ["", "1", "1"]
    assert nodes["label_time"].dt.month.tolist() == [2, 3, 12]
    assert nodes["timestamp"].tolist() == ["5", "6", "7"]


class Files(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = SONGS.encode()
        head, body = {
            "/neue Lieder für dich.csv": (b"", body),
            "/short.csv": (b"Content-Length: 9999\r\n", body),
            "/chunked.csv": (b"Transfer-Encoding: chunked\r\n", b"fff\r\n" + body),
            "/cut.csv.gz": (b"", gzip.compress(body)[:-20]),
        }[unquote(self.path)]
        self.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n" + head + b"\r\n" + body)


def test_downloads(imported):
    with http.server.HTTPServer(("127.0.0.1", 0), Files) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            for name in ("neue Lieder für dich.csv", "neue%20Lieder%20f%C3%BCr%20dich.csv"):
                assert len(imported(path=f"{url}/{name}", songs="not read")[1]) == 2
            for name in ("short.csv", "chunked.csv"):
                with pytest.raises(InputError, match=rf"{name} can't be fetched .*cut short.*mapping.yaml, line 1"):
                    imported(path=f"{url}/{name}")
            with pytest.raises(InputError, match=r"cut.csv.gz can't be read"):
                imported(path=f"{url}/cut.csv.gz")
        finally:
            server.shutdown()
