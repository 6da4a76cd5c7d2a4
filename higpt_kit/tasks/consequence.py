"""Consequence questions: given that a relation holds, which statement follows?"""

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.graph.relations import fill
from higpt_kit.graph.store import Edges, Graph
from higpt_kit.tasks.questions import Questions, distractors, padded, timing


def consequence_questions(known: Graph, edges: Edges, pool: Array, choices: int, rng: np.random.Generator) -> Questions:
    """The answer is from the relation's `implies`; distractors are it with the ends swapped, and the pool's own.

    An edge with no answer or no distractor is dropped.
    """
    has_consequences = np.array([bool(relation.implies) for relation in known.relations], dtype=bool)
    edges = edges[has_consequences[edges.relation]]
    wrong = distractors(known, edges, pool & has_consequences)
    mutual = known.holds(edges.target, edges.relation, edges.source)
    statements: dict[str, int] = {}
    rows, answers = [], []
    for index, (source, relation, target) in enumerate(zip(edges.source, edges.relation, edges.target, strict=True)):
        ends, implies = (known.nodes.name(source), known.nodes.name(target)), known.relations[relation].implies
        sentence = implies[rng.integers(len(implies))]
        false = (
            []
            if mutual[index] or not ("{source}" in sentence and "{target}" in sentence)
            else [fill(sentence, *ends[::-1])]
        )
        for other in rng.permutation(np.flatnonzero(wrong[index]))[:choices]:
            options = known.relations[other].implies
            false.append(fill(options[rng.integers(len(options))], *ends))
        true = {fill(each, *ends) for each in implies}
        texts = [fill(sentence, *ends), *(text for text in dict.fromkeys(false) if text not in true)][:choices]
        order = rng.permutation(len(texts))
        rows.append([statements.setdefault(texts[place], len(statements)) for place in order])
        answers.append(order.argmin())
    asked = Questions.of(
        "consequence",
        edges.source,
        relation=edges.relation,
        target=edges.target,
        candidates=padded(rows),
        answer=np.array(answers, dtype=np.int64),
        time=timing(known, edges),
        statements=list(statements),
    )
    return asked[asked.real.sum(axis=1) > 1]
