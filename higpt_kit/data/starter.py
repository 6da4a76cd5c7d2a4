"""Copying out a recipe, the prompts and a relation table to edit."""

import shutil
from pathlib import Path

from higpt_kit import shipped
from higpt_kit.files import read_text, require_new, write_text


def write_starter(folder: Path, domain: str) -> list[Path]:
    require_new(folder)
    recipe = read_text(shipped.RECIPES / "default.yaml").replace("recipes/default.yaml", "recipe.yaml")
    recipe = recipe.replace("prompts: null   ", "prompts: prompts")
    recipe = recipe.replace("relations: null       ", "relations: relations.yaml")
    shutil.copytree(shipped.PROMPTS, folder / "prompts")
    shutil.copytree(shipped.RECIPES / "imports", folder / "imports")
    shutil.copyfile(shipped.TABLES / f"{domain}.yaml", folder / "relations.yaml")
    write_text(folder / "recipe.yaml", recipe)
    return sorted(folder.iterdir())
