"""How like a statement is to the words of the relation that it is said to follow from."""

import re

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.features.context import Context
from higpt_kit.tasks.questions import Questions


def without_names(statement: str, source: str, target: str) -> str:
    """The statement with each end's name, where it stands as whole words, replaced by its role.

    Scripts from Thai onwards are written without spaces, so their letters mark no word's edge.
    """
    roles = {target: "the target", source: "the source"}
    letter = r"[^\W\u0e00-\U0010ffff]"
    inside_word = rf"(?<={letter}){letter}"
    names = "|".join(re.escape(name) for name in sorted(roles, key=len, reverse=True))
    return re.sub(rf"(?!{inside_word})(?:{names})(?!{inside_word})", lambda found: roles[found[0]], statement)


def statement_cosines(context: Context, questions: Questions) -> Array:
    """[questions, places], once the ends' names are out of the statements. It reads no edge."""
    name, vectors = context.graph.nodes.name, context.vectors
    asked = questions.triples()[np.nonzero(questions.real)[0]]
    texts = [
        without_names(questions.statements[statement], name(source), name(target))
        for statement, source, target in zip(
            questions.candidates[questions.real], asked.source, asked.target, strict=True
        )
    ]
    return questions.by_place(np.vecdot(vectors.encoder.encode(texts), vectors.relations[asked.relation]))
