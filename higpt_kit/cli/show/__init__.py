"""Results for a terminal."""
# ruff: noqa: F401

from higpt_kit.cli.show.answers import answer
from higpt_kit.cli.show.graphs import account, info, remarks, skeleton
from higpt_kit.cli.show.reports import ablation, adaptation, audit, probe, report, systems
from higpt_kit.cli.show.terminal import lines, result
