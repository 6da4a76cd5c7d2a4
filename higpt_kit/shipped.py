"""Where the shipped files are: inside an installed wheel, or in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent
RECIPES = ROOT / "recipes"
PROMPTS = ROOT / "prompts"
TABLES = ROOT / "relation_tables"
PRIORS = _PACKAGE / "priors"


def find(path: Path) -> Path:
    """The path itself or, outside a checkout, the shipped file that it names, such as recipes/gpu.yaml."""
    return ROOT / path if not path.exists() and (ROOT / path).exists() else path
