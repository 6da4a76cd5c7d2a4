"""Writes a question and its plan about a subject. The wordings are model-written."""

from dataclasses import dataclass, replace
from random import Random
from typing import Any

from higpt_kit.graph.property_paths import Step
from higpt_kit.graph.relations import Relation
from higpt_kit.models.planner.options import MASK
from higpt_kit.plans.syntax import All, Combine, Degree, Extreme, Named, Output, Plan, Where
from higpt_kit.training.planner.subjects import Link, Quantity, Subject, draw_entry, plural

_REQUESTS: tuple[str, ...] = ("what is {}", "what are {}", "list {}", "name {}", "give me {}", "{}")
_REQUESTS += ("what is {}", "what are {}", "show {}", "find {}", "tell me {}", "which are {}", "what's {}")
_COMPARISONS: dict[Any, tuple[str, ...]] = {
    ">": ("over", "more than", "above", "greater than"),
    "<": ("under", "less than", "below", "fewer than"),
    ">=": ("at least", "no less than"),
    "<=": ("at most", "no more than", "up to"),
    "=": ("exactly", "equal to"),
}
_EXTREMES: tuple[Any, Any] = ("most", "least")
_GREATEST = (("highest", "greatest", "largest", "most", "maximum"), ("lowest", "smallest", "least", "minimum"))


@dataclass(frozen=True)
class Phrase:
    """Some nodes, as a noun phrase. Where they can be asked for directly, `asked` is what follows "which books"."""

    plan: Plan
    kind: str
    text: str
    clause: str = ""  # what follows the noun in `text`
    asked: str = ""
    questions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Move:
    link: Link
    side: int  # the end of the link that it arrives at
    step: Step

    @property
    def start(self) -> str:
        return self.link.ends[1 - self.side]

    @property
    def end(self) -> str:
        return self.link.ends[self.side]


class Writer:
    """Draws a table for the subject. Questions draw their words anew, so they often use synonyms of the table's."""

    def __init__(self, subject: Subject, names: list[str], rng: Random) -> None:
        self.subject = subject
        self.names = names
        self.rng = rng
        self.types = {kind: rng.choice([nouns[0], *nouns]) for kind, nouns in subject.nouns.items()}
        self.columns = {id(each): rng.choice(each.nouns) for own in subject.quantities.values() for each in own}
        self.relations: dict[str, Relation] = {}
        self.moves: list[Move] = []
        for link in subject.links:
            entry, turned = draw_entry(link, self.types, rng)
            if self.relations.setdefault(entry.name, entry) is entry:
                for side in (0, 1):
                    self.moves.append(Move(link, side, Step(entry.name, side == turned and not link.symmetric)))

    def pick[Item](self, *items: Item) -> Item:
        return self.rng.choice(items)

    def noun(self, kind: str, many: bool | None = None) -> str:
        noun = self.pick(self.types[kind], *self.subject.nouns[kind])
        return plural(noun) if (self.rng.random() < 0.6 if many is None else many) else noun

    def who(self, kind: str) -> str:
        return "who" if kind in self.subject.people else "what"

    def role(self, move: Move) -> str:
        role = self.pick(*move.link.roles)
        return self.pick(role, plural(role))

    def column(self, quantity: Quantity) -> str:
        return self.columns[id(quantity)]

    def move(self, start: str | None = None, end: str | None = None) -> Move:
        return self.pick(*(each for each in self.moves if start in (None, each.start) and end in (None, each.end)))

    def named(self, kind: str, name: str = MASK) -> Phrase:
        noun = self.noun(kind, many=False)
        typed = self.pick(f"the {noun} {name}", f"the {noun} {name}", f"{noun} {name}", f"the {name} {noun}")
        return Phrase(Plan(Named(self.types[kind], name)), kind, typed if self.rng.random() < 0.2 else name)

    def every(self, kind: str) -> Phrase:
        return Phrase(Plan(All(self.types[kind])), kind, self.pick("all ", "the ", "") + self.noun(kind, many=True))

    def modified(self, plan: Plan, kind: str, clause: str, asked: str) -> Phrase:
        return Phrase(plan, kind, f"{self.pick('the ', 'the ', '')}{self.noun(kind)} {clause}".strip(), clause, asked)

    def follow(self, inner: Phrase, move: Move) -> Phrase:
        plan = inner.plan.then(move.step)
        it = inner.text
        verb = self.pick(*move.link.predicates)
        role = self.role(move)
        questions: list[str] = []
        if verb.subject == move.side:
            asked = f"{self.pick(verb.finite, f'are {verb.base}' if verb.is_copula else verb.finite)} {it}"
            clause = (
                f"{verb.base} {it}"
                if verb.is_copula
                else f"{self.pick('that', 'that', self.who(move.end).replace('what', 'which'))} {asked}"
            )
        else:
            asked = f"{verb.auxiliary} {it} {verb.base}"
            clause = f"{self.pick('that ', '')}{it} {verb.finite}"
            questions.append(f"{it} {verb.finite} {self.pick('which', 'what')} {self.noun(move.end)}")
        if self.rng.random() < 0.5:
            questions.append(f"{self.who(move.end)} {asked}")
        if move.side == 0 and not move.link.symmetric and self.rng.random() < 0.25:
            clause = self.pick(f"whose {role} is {it}", f"with {role} {it}", f"with {it} as {role}")
            asked = self.pick(f"have {it} as {role}", f"is {it} the {role} of", f"has the {role} {it}")
        phrase = self.modified(plan, move.end, clause, asked)
        if move.side == 1:
            questions += [each.replace(MASK, it) for each in move.link.questions]
            questions.append(self.pick(f"what {role} does {it} have", f"what {role} is {it}"))
            if self.rng.random() < 0.7:
                short = f"{it}{self.pick("'s", "'s", '')} {role}" if it == MASK else f"the {role} of {it}"
                phrase = replace(phrase, text=self.pick(f"the {role} of {it}", f"the {role} for {it}", short))
        elif (
            self.rng.random() < 0.3
            and sum(each.start == move.start and each.end == move.end for each in self.moves) < 2
        ):
            noun = self.noun(move.end, many=True)
            clause = f"{self.pick('of', 'in', 'from')} {it}"
            text = f"{it} {noun}" if it == MASK and self.rng.random() < 0.4 else f"the {noun} {clause}"
            phrase = Phrase(plan, move.end, text, clause, self.pick(f"does {it} have", f"are there {clause}"))
        return replace(phrase, questions=tuple(questions))

    def alike(self, inner: Phrase) -> Phrase:
        """There and back: the nodes that have something in common with these."""
        out = self.move(inner.kind)
        back = next(each for each in self.moves if each.link is out.link and each.side != out.side)
        plan = inner.plan.then(out.step).then(back.step)
        it = inner.text
        shared = self.role(out) if out.side else self.noun(out.end)
        verb = self.pick(*out.link.predicates)
        ways = [f"share {self.pick('a ', 'the same ', '')}{shared} with {it}", f"have the same {shared} as {it}"]
        if verb.subject == back.side:
            ways += [f"{verb.finite} the same {shared} as {it}"]
            ways += [f"{verb.finite} {self.noun(out.end)} {self.pick('together ', '')}with {it}"] * (not out.side)
        elif not out.side:
            ways = [f"are fellow {self.role(back)} of {it}", f"have {shared} in common with {it}"]
        asked = self.pick(*ways)
        clause = f"that {asked}"
        if out.side and self.rng.random() < 0.3:
            also = f"also {verb.finite} {it}" if verb.subject else f"are also the {shared} of {it}"
            clause = self.pick(f"with the same {shared} as {it}", f"whose {shared} {also}")
        phrase = self.modified(plan, inner.kind, clause, asked)
        if not out.side and self.rng.random() < 0.3:
            return replace(phrase, text=f"the {self.pick('co-', 'fellow ')}{self.role(back)} of {it}")
        again = self.follow(self.follow(inner, out), back)
        other = f"{self.pick('which', 'what')} other {self.noun(inner.kind)} {again.asked}"
        return replace(phrase, questions=(other, f"{self.who(inner.kind)} {asked}"))

    def path(self, steps: int) -> Phrase:
        phrase = self.named(self.move().start)
        while (left := steps - len(phrase.plan.steps)) > 0:
            if left > 1 and self.rng.random() < 0.3:
                phrase = self.alike(phrase)
            else:
                phrase = self.follow(phrase, self.move(phrase.kind))
        return phrase

    def group(self) -> Phrase:
        """Nodes to filter, compare or count."""
        return self.every(self.move().start) if self.rng.random() < 0.45 else self.path(self.pick(1, 1, 1, 1, 2))

    def restricted(self, inner: Phrase, operation: Any, clause: str, asked: str) -> Phrase:
        plan = inner.plan.then(operation)
        both = self.pick(f"{inner.clause} {asked}", f"{inner.asked} and {asked}" if inner.asked else asked)
        return self.modified(plan, inner.kind, f"{inner.clause} {clause}".strip(), both.strip())

    def combined(self) -> Phrase:
        first = self.path(self.pick(1, 1, 1, 1, 2))
        move = self.move(end=first.kind)
        second = self.follow(self.named(move.start, self.pick(*self.names)), move)
        how: Any = self.pick("and", "and", "and", "and", "or", "not")
        plan = first.plan.then(Combine(how, second.plan))
        if how == "not" and self.rng.random() < 0.4:
            plan = self.every(first.kind).plan.then(Combine(how, second.plan))
            return self.modified(
                plan, first.kind, f"not {second.clause}", f"{self.pick('do not', 'never')} {second.asked}"
            )
        if how != "not" and self.rng.random() < 0.5:
            first, second = second, first
        joint = {"and": self.pick("and", "and", "and also"), "or": "or", "not": self.pick("but not", "and not")}[how]
        clause = f"{first.clause} {joint} {second.clause}"
        asked = f"{first.asked} {joint} {second.asked}"
        if how == "and":
            clause = self.pick(clause, f"{first.clause} {second.clause}")
            asked = self.pick(asked, f"{first.clause} {second.asked}", f"{first.asked} {second.clause}")
        return replace(self.modified(plan, first.kind, clause, asked), questions=(f"{self.who(first.kind)} {asked}",))

    def filtered(self, inner: Phrase) -> Phrase:
        comparison: Any = self.pick(">", ">", "<", *_COMPARISONS)
        number = self.pick(self.rng.randint(2, 9), self.rng.randint(10, 99), 100 * self.rng.randint(1, 20))
        amount = f"{self.pick(*_COMPARISONS[comparison])} {number}"
        way = self.rng.random()
        if way < 0.4 and (categories := self.subject.categories[inner.kind]):
            column = self.pick(*categories)
            value = self.pick(*categories[column])
            negated = self.rng.random() < 0.2
            where = Where(column, "!=" if negated else "=", value)
            said = "not " * negated + value
            phrase = self.restricted(
                inner, where, self.pick(f"that are {said}", f"whose {column} is {said}"), f"are {said}"
            )
            before = f"{value} {self.noun(inner.kind)} {inner.clause}"
            return phrase if negated else self.pick(phrase, Phrase(phrase.plan, inner.kind, before))
        if way < 0.7 and (quantities := self.subject.quantities[inner.kind]):
            quantity = self.pick(*quantities)
            where = Where(self.column(quantity), comparison, number)
            noun = self.pick(*quantity.nouns)
            if comparison in "><" and self.rng.random() < 0.4:
                than = f"{quantity.comparatives[comparison == '<']} than {number}"
                return self.restricted(inner, where, than, f"are {than}")
            clause = self.pick(f"with {noun} {amount}", f"whose {noun} is {amount}")
            return self.restricted(inner, where, clause, f"have a {noun} {self.pick('of ', '')}{amount}")
        move = self.move(inner.kind)
        if self.rng.random() < 0.4:
            comparison, amount = self.pick(("=", "no"), ("=", "no"), (">", "any"))
            number = 0
        return self.counted(inner, Where(Degree((move.step,)), comparison, number), move, amount)

    def counted(self, inner: Phrase, operation: Any, move: Move, amount: str) -> Phrase:
        things = plural(self.pick(*move.link.roles)) if move.side else self.noun(move.end, many=True)
        verb = self.pick(*move.link.predicates)
        if verb.subject == move.side:
            return self.restricted(inner, operation, f"with {amount} {things}", f"has {amount} {things}")
        asked = f"{verb.finite} {amount} {self.noun(move.end, many=True)}"
        return self.restricted(inner, operation, f"that {asked}", asked)

    def extreme(self, inner: Phrase) -> Phrase:
        low = self.rng.random() < 0.4
        quantities = self.subject.quantities[inner.kind]
        if not quantities or self.rng.random() < 0.25:
            move = self.move(inner.kind)
            amount = self.pick("the fewest", "the least") if low else self.pick("the most", "the largest number of")
            return self.counted(inner, Extreme(_EXTREMES[low], Degree((move.step,))), move, amount)
        quantity = self.pick(*quantities)
        operation = Extreme(_EXTREMES[low], self.column(quantity))
        if self.rng.random() < 0.45:
            measure = f"the {self.pick(*_GREATEST[low])} {self.pick(*quantity.nouns)}"
            return self.restricted(inner, operation, f"with {measure}", f"has {measure}")
        best = quantity.superlatives[low]
        text = f"the {best} {self.noun(inner.kind, many=False)} {inner.clause}".strip()
        return Phrase(inner.plan.then(operation), inner.kind, text, asked=f"{inner.clause} is the {best}")

    def ask(self, phrase: Phrase) -> tuple[str, Plan]:
        request = self.pick(*_REQUESTS).replace("what", self.who(phrase.kind))
        ways = [request.format(phrase.text)] * 2 + list(phrase.questions)
        if phrase.asked:
            ways += [f"{self.pick('which', 'what')} {self.noun(phrase.kind)} {phrase.asked}"] * 2
        if phrase.clause and self.rng.random() < 0.4:
            ways.append(f"name a {self.noun(phrase.kind, many=False)} {phrase.clause}")
        return self.pick(*ways), phrase.plan

    def count(self, phrase: Phrase) -> tuple[str, Plan]:
        bare = phrase.text.removeprefix("the ").removeprefix("all ")
        ways = [self.pick(f"count {phrase.text}", f"what is the number of {bare}"), f"how many {bare} are there"]
        ways += [f"how many {self.noun(phrase.kind, many=True)} {phrase.asked}"] * (4 if phrase.asked else 0)
        return self.pick(*ways), phrase.plan.then(Output("count"))

    def measure(self, phrase: Phrase, how: Any) -> tuple[str, Plan]:
        if not (quantities := self.subject.quantities[phrase.kind]):
            return self.write()
        quantity = self.pick(*quantities)
        word = {"value": "", "sum": self.pick("total ", "combined "), "mean": self.pick("average ", "mean ")}[how]
        request = self.pick("what is ", "what is ", "give me ", "")
        question = f"{request}the {word}{self.pick(*quantity.nouns)} of {phrase.text}"
        if how == "value" and self.rng.random() < 0.45:
            question = self.pick(*quantity.questions).replace(MASK, phrase.text)
        return question, phrase.plan.then(Output(how, self.column(quantity)))

    def onward(self, phrase: Phrase) -> Phrase:
        return self.follow(phrase, self.move(phrase.kind))

    def write(self) -> tuple[str, Plan]:
        forms = [
            (14, lambda: self.ask(self.path(1))),
            (20, lambda: self.ask(self.path(2))),
            (14, lambda: self.ask(self.path(3))),
            (11, lambda: self.ask(self.combined())),
            (1, lambda: self.ask(self.every(self.move().start))),
            (7, lambda: self.ask(self.filtered(self.group()))),
            (9, lambda: self.ask(self.extreme(self.group()))),
            (3, lambda: self.ask(self.onward(self.extreme(self.group())))),
            (1, lambda: self.ask(self.onward(self.filtered(self.group())))),
            (5, lambda: self.count(self.group())),
            (2, lambda: self.count(self.pick(self.combined(), self.filtered(self.group())))),
            (8, lambda: self.measure(self.path(self.pick(0, 0, 1)), "value")),
            (3, lambda: self.measure(self.extreme(self.group()), "value")),
            (4, lambda: self.measure(self.group(), self.pick("sum", "mean"))),
        ]
        return self.rng.choices([form for _, form in forms], [weight for weight, _ in forms])[0]()
