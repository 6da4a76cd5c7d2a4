"""Consequence questions: given that a relation holds, which statement follows?"""

import numpy as np

from higpt_kit.graph.relations import fill
from higpt_kit.tasks.questions import Questions, Sample, dated, distractors, padded
from higpt_kit.tasks.task import Task


class Consequence(Task):
    name = "consequence"
    order = 3
    needs = (*Task.needs, "candidates")
    reads_graph = False
    mixed_with = ("infer", 4)

    def questions(self, sample: Sample) -> Questions:
        """The answer is from the relation's `implies`. Distractors are it with the ends swapped, and the pool's own."""
        graph, rng = sample.graph, sample.rng
        implying = np.array([bool(relation.implies) for relation in graph.relations], dtype=bool)
        edges = sample.edges[implying[sample.edges.relation]]
        wrong = distractors(graph, edges, sample.pool & implying)
        mutual = graph.holds(edges.target, edges.relation, edges.source)
        statements: dict[str, int] = {}
        rows, answers = [], []
        for index, (source, relation, target) in enumerate(
            zip(edges.source, edges.relation, edges.target, strict=True)
        ):
            ends = graph.nodes.name(source), graph.nodes.name(target)
            implies = graph.relations[relation].implies
            sentence = implies[rng.integers(len(implies))]
            directed = not mutual[index] and "{source}" in sentence and "{target}" in sentence
            false = [fill(sentence, *ends[::-1])] if directed else []
            for other in rng.permutation(np.flatnonzero(wrong[index]))[: sample.choices]:
                options = graph.relations[other].implies
                false.append(fill(options[rng.integers(len(options))], *ends))
            true = {fill(each, *ends) for each in implies}
            texts = [fill(sentence, *ends), *(text for text in dict.fromkeys(false) if text not in true)]
            order = rng.permutation(min(len(texts), sample.choices))
            rows.append([statements.setdefault(texts[place], len(statements)) for place in order])
            answers.append(order.argmin())
        answer = np.array(answers, dtype=np.int64)
        return Questions.about(self, dated(graph, edges), answer, padded(rows), list(statements)).with_a_choice()
