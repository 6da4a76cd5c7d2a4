"""Mixture-of-Thought (HiGPT): each few-shot example again, with its answer reasoned out in several styles."""

from collections.abc import Callable, Iterator
from typing import Any

import torch

from higpt_kit.features.context import Context
from higpt_kit.graph.text import words
from higpt_kit.instructions.chat import MARKS, Chat, load_tokenizer
from higpt_kit.instructions.templates import Templates, plain
from higpt_kit.pretrained import load_causal_lm, resolve
from higpt_kit.tasks.questions import Questions

STYLES = ("chain", "tree", "panel", "knowledge")
Teacher = Callable[[str], str]
_FACTS = 2  # for each end
_TEACHER_TOKENS = 64


def load_teacher(name: str, device: torch.device, dtype: torch.dtype) -> Teacher:
    ref = resolve("adapt.teacher", name)
    model = load_causal_lm(ref, dtype, "adapt.teacher").to(device)
    chat = Chat(load_tokenizer(ref))

    def teach(text: str) -> str:
        tokens = torch.tensor([chat.prompt(text)[0]], device=device)
        made = model.generate(
            tokens,
            attention_mask=torch.ones_like(tokens),
            max_new_tokens=_TEACHER_TOKENS,
            do_sample=False,
            pad_token_id=chat.end[0],
        )
        return str(chat.tokenizer.decode(made[0, tokens.shape[1] :], skip_special_tokens=True))

    return teach


def evidence_of(context: Context, question: Questions) -> list[str]:
    """Sentences about one question's ends, from the edges that it may see."""
    graph, adjacency, facts = context.graph, context.sampler.adjacency, []
    for end in (question.source, question.target):
        for entry in context.sampler.neighbours(end[end >= 0], question.cutoff[end >= 0])[1][:_FACTS]:
            edge = graph.edges[adjacency.edge[entry : entry + 1]]
            names = (
                graph.nodes.name(edge.source[0]),
                words(graph.relations[edge.relation[0]].name),
                graph.nodes.name(edge.target[0]),
            )
            facts.append(plain(" ".join(names)) + ".")
    return facts


def with_thoughts(
    row: dict[str, Any], context: Context, question: Questions, templates: Templates, teacher: Teacher | None
) -> Iterator[dict[str, Any]]:
    """One more row a style. The reasoning is written from the graph's evidence, or by the teacher from the same."""
    answer = row["candidates"][row["answer"]]
    facts = evidence_of(context, question)
    graph = context.graph
    edges = question.task.edges(question)
    knowledge = graph.nodes.words(question.source[0]) if edges is None else graph.relations[edges.relation[0]].text
    values = {
        "evidence": facts,
        "others": [text for text in row["candidates"] if text != answer],
        "knowledge": plain(knowledge[:240]),
    }
    for style in STYLES:
        ask, reasoning = (templates.render("thought", values | {"style": style, "ask": part}) for part in (True, False))
        if teacher:
            reasoning = plain(
                teacher(
                    "\n".join([MARKS.sub("", row["prompt"]), *facts, f"The answer is {answer}. Explain why. {ask}"])
                )
            )
        yield row | {"prompt": f"{row['prompt']}\n{ask}", "reasoning": f"{reasoning} So the answer is:"}
