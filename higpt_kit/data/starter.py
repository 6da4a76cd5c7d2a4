"""Copying out a recipe, the prompts and a relation table to edit."""

import shutil
from pathlib import Path

from higpt_kit import shipped
from higpt_kit.errors import InputError
from higpt_kit.files import read_text, write_text


def write_starter(folder: Path, domain: str) -> list[Path]:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not empty. Choose a new folder.")
    recipe = read_text(shipped.RECIPES / "default.yaml").replace("recipes/default.yaml", "recipe.yaml")
    recipe = recipe.replace("prompts: null   ", "prompts: prompts").replace(
        "relations: null       ", "relations: relations.yaml"
    )
    shutil.copytree(shipped.PROMPTS, folder / "prompts")
    shutil.copytree(shipped.RECIPES / "imports", folder / "imports")
    shutil.copyfile(shipped.TABLES / f"{domain}.yaml", folder / "relations.yaml")
    write_text(folder / "recipe.yaml", recipe)
    return sorted(folder.iterdir())
