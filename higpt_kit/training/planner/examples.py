"""Questions with their plans, as the decisions that the planner learns."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from random import Random

from higpt_kit.graph.property_paths import Step
from higpt_kit.models.planner.network import Decision, Example
from higpt_kit.models.planner.options import END, MASK, MISREAD, Option, option_of
from higpt_kit.plans.syntax import All, Combine, Degree, Extreme, Named, Operation, Output, Plan, Start, Where
from higpt_kit.training.planner.grammar import Writer
from higpt_kit.training.planner.simple_questions import Asked
from higpt_kit.training.planner.subjects import Subject, plural

_PEOPLES_SHARE = 0.27  # of the examples, that come from SimpleQuestions
_COMPOSED = 0.3  # of those, in which a phrase takes the name's place and adds a step
_MISREAD = 0.09
_STRANGERS = 4  # wrong options from elsewhere in the subject, or from anywhere in SimpleQuestions
_SIBLINGS = 6


def _decision(right: Option, others: Iterable[Option]) -> Decision:
    """An option whose words are those of the right one is not wrong."""
    wrong = {option.bags: option for option in others if (option.far, option.near) != (right.far, right.near)}
    return Decision(right, list(wrong.values()) if right.far else [])


def _rivals(writer: Writer, part: Start | Operation, kind: str) -> Iterator[Start | Operation]:
    """Parts like this one, for the nodes of a type."""
    moves = [move for move in writer.moves if writer.types[move.start] == kind]
    moves += writer.rng.sample(writer.moves, _STRANGERS)
    steps = [move.step for move in moves]
    degrees = [Degree((step,)) for step in steps]
    columns = list(writer.columns.values())
    match part:
        case Named() | All():
            yield from (replace(part, type=other) for other in writer.types.values())
        case Step() | Output("value"):
            yield from steps
            yield from (Output("value", column) for column in columns)
        case Output():
            yield from (replace(part, column=column) for column in columns)
        case Where(_, _, 0):
            yield from (replace(part, measure=degree) for degree in degrees)
        case Where() | Extreme():
            yield from (replace(part, measure=degree) for degree in degrees)
            yield from (replace(part, measure=column) for column in columns)
        case Combine(how):
            for move in writer.moves:
                if writer.types[move.end] == kind:
                    yield Combine(how, Plan(Named(writer.types[move.start], ""), (move.step,)))


def written_example(subject: Subject, names: list[str], rng: Random) -> Example:
    writer = Writer(subject, names, rng)
    while {move.start for move in writer.moves} != set(
        writer.types
    ):  # two entries drew one name, and a type is cut off
        writer = Writer(subject, names, rng)
    question, plan = writer.write()
    relation = writer.relations.__getitem__
    kind = plan.start.type
    decisions = []
    parts: list[Start | Operation] = [plan.start, *plan.operations]
    for part in parts:
        others = (option_of(rival, relation) for rival in _rivals(writer, part, kind))
        decisions.append(_decision(option_of(part, relation), others))
        if isinstance(part, Step):
            entry = relation(part.relation)
            kind = (entry.source if part.backward else entry.target)[0]
    return Example(" ".join(question.split()), [*decisions, Decision(END)])


def _step(asked: Asked, turned: bool = False) -> Option:
    return option_of(replace(asked.step, backward=asked.step.backward != turned), lambda _: asked.relation)


def _step_decision(asked: Asked, every: list[Asked], rng: Random, turned: bool = False) -> Decision:
    siblings = [each for each in every if each.group == asked.group]
    rivals = rng.sample(siblings, min(_SIBLINGS, len(siblings))) + rng.sample(every, min(_STRANGERS, len(every)))
    others = [_step(each, rng.random() < 0.2) for each in rivals if each.relation.name != asked.relation.name]
    return _decision(_step(asked, turned), [_step(asked, not turned), *others])


def peoples_example(every: list[Asked], rng: Random) -> Example:
    asked = rng.choices(every, [min(len(each.questions), 200) ** 0.6 for each in every])[0]
    question = rng.choice(asked.questions)
    decisions = [_step_decision(asked, every, rng)]
    start = (asked.relation.target if asked.step.backward else asked.relation.source)[0]
    if rng.random() < _COMPOSED:
        inner = rng.choice([each for each in every if each.group == asked.group and not each.step.backward] or [asked])
        noun = inner.relation.name.replace("_", " ")
        backward = rng.random() < 0.3
        phrase = rng.choice([f"the {noun} of {MASK}", f"{MASK}'s {noun}"])
        phrase = f"the {plural(inner.relation.source[0])} with {noun} {MASK}" if backward else phrase
        question = question.replace(f"the {MASK}", MASK).replace(MASK, phrase)
        decisions.insert(0, _step_decision(inner, every, rng, backward != inner.step.backward))
        start = (inner.relation.target if backward else inner.relation.source)[0]
    named = option_of(Named(start, ""), lambda _: asked.relation)
    return Example(question, [Decision(Option(named.kind, named.text)), *decisions, Decision(END)])


def _misread(example: Example, names: list[str], rng: Random) -> Example:
    """The name is left in the question, and another word or none is masked."""
    words = example.prompt.split()
    others = [at for at, word in enumerate(words) if MASK not in word and len(word) > 3]
    words = [word.replace(MASK, rng.choice(names)) for word in words]
    if others and rng.random() < 0.55:
        words[rng.choice(others)] = MASK
    return Example(" ".join(words), [Decision(MISREAD)])


def draw_example(subjects: list[Subject], asked: list[Asked], names: list[str], rng: Random) -> Example:
    if rng.random() < _PEOPLES_SHARE:
        example = peoples_example(asked, rng)
    else:
        example = written_example(rng.choice(subjects), names, rng)
    return _misread(example, names, rng) if rng.random() < _MISREAD else example
