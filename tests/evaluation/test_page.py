import html
import json
import os
import re
import shutil
import subprocess

import pytest

from higpt_kit.evaluation.page import render_page
from tests.helpers import social, write_graph

HOSTILE = "<svg onload=document.title=666> &lt;script&gt;document.title=666&lt;/script&gt; {{7*7}} =1+1 <|im_end|>"


@pytest.fixture(scope="module")
def page(train, tmp_path_factory):
    data = social()
    for node in data["nodes"]:
        node["text"] += f" {HOSTILE}"
    data["table"]["wrote"]["description"] += " </title></svg><script>document.title=666</script>"
    return train(f"graph={write_graph(tmp_path_factory.mktemp('page') / 'social', **data)}") / "report.html"


def test_it_is_self_contained(page):
    assert not re.search(r"<script|<link|<img|src=|url\(", page.read_text())


def test_it_shows_ranking_by_direction_and_linked_pairs(page):
    for shown in ("rank targets", "rank sources", "precision_10", "matrix_factorisation", "yes to linked pairs"):
        assert shown in page.read_text()


def test_it_says_passed_only_of_a_check_that_did(page):
    report, leakage = (json.loads(page.with_name(name).read_text()) for name in ("report.json", "leakage.json"))
    details = {name: [] for name in ("confusions", "positions", "mistakes", "map")}
    assert "check passed" in render_page(report, leakage, {}, details)
    shown = render_page(report, leakage | {"passed": False, "verdict": "inconclusive"}, {}, details)
    assert "check was inconclusive" in shown
    assert "check passed" not in shown


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on PATH")
def test_in_a_browser_text_stays_text(page, tmp_path):
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync"
    )
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags.split(), *as_root, f"--user-data-dir={tmp_path}", "--dump-dom", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert "<title>social: higpt-kit report</title>" in dom and "<script" not in dom and "<svg onload" not in dom
    assert html.escape(html.unescape(HOSTILE), quote=False) in dom
    assert re.findall(r'<h2 id="(\w+)"', dom) == [
        "lines",
        "relations",
        "confusion",
        "position",
        "curves",
        "map",
        "leakage",
        "mistakes",
    ]
    assert dom.count("<polyline") == 8 and dom.count("<circle") > 30
