"""Trains a planner that works on any graph, and writes its model card."""

from itertools import batched
from pathlib import Path
from random import Random

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from higpt_kit import shipped
from higpt_kit.config import Config, LLMSettings, LoraSettings, Schedule
from higpt_kit.config.classic import Seed
from higpt_kit.files import require_new
from higpt_kit.instructions.chat import load_tokenizer
from higpt_kit.models.llm.lora import add_lora, fuse_lora
from higpt_kit.models.planner.network import Example, PlannerNetwork
from higpt_kit.models.planner.saved import save_planner
from higpt_kit.pretrained import best_dtype, load_causal_lm, resolve
from higpt_kit.training.loop import Loop, Stage
from higpt_kit.training.planner.examples import draw_example
from higpt_kit.training.planner.simple_questions import read_simple_questions
from higpt_kit.training.planner.subjects import read_subjects
from higpt_kit.yamlfile import Strict

SUBJECTS = shipped.RECIPES / "planner" / "schemas.yaml"
_HELD_OUT_SUBJECTS = 2  # the file's last ones
_HELD_OUT_RELATIONS = 10  # one in this many of SimpleQuestions
_MIX_RATE = 10  # times the adapter's learning rate, for the head's few scalars
_TEMPERATURES = torch.logspace(-0.3, 0.6, 37)
_CARD = """\
---
base_model: {settings.model}
library_name: peft
---
# Planner

This LoRA adapter and head read a question into a plan over a graph's relations. `recipes/planner/build.py` made them,
with {settings.train.steps} steps of {settings.train.batch_size} English questions and the seed {settings.seed}.

## Training data

- Questions from a model-written grammar, about these model-written schemas: {subjects}.
- Questions that people wrote, with their names masked, drawn from the {questions:,} that remain of SimpleQuestions
  (Bordes et al. 2015, CC BY 3.0). They come through askplatypus/wikidata-simplequestions, with relation descriptions
  from thunlp/FewRel (MIT). Questions and relations whose words speak of film, football or geography were removed.

The two temperatures were fitted on {settings.calibration} questions about the schemas {held_out} and a tenth of the
relations of SimpleQuestions, which training never had. Every decision was right in {exact:.0%} of those questions.

## The relations of SimpleQuestions that training drew from

{relations}
"""


class PlannerSchedule(Schedule):
    steps: int = 700
    batch_size: int = 16
    learning_rate: float = 1.2e-3
    warmup: float = 0.04


class PlannerSettings(Strict):
    simple_questions: str = "simplequestions.csv.gz"
    output_dir: str = "runs/planner"
    model: str = LLMSettings().model
    seed: Seed = 0
    calibration: int = 320
    lora: LoraSettings = LoraSettings()
    train: PlannerSchedule = PlannerSchedule()


def _best_temperature(logits: Tensor, right: Tensor) -> Tensor:
    losses = [nn.functional.cross_entropy(logits / temperature, right) for temperature in _TEMPERATURES]
    return _TEMPERATURES[torch.stack(losses).argmin()]


@torch.no_grad()
def calibrate(network: PlannerNetwork, examples: list[Example], batch_size: int) -> float:
    """Fit the temperatures, and give the share of examples in which every decision is right."""
    parts = [network.read(batch) for batch in batched(examples, batch_size, strict=False)]
    kind_logits = torch.cat([part[0] for part in parts]).cpu()
    kinds = torch.cat([part[1] for part in parts]).cpu()
    logits = nn.utils.rnn.pad_sequence([row for part in parts for row in part[2]], True, -torch.inf).cpu()
    first = torch.zeros(len(logits), dtype=torch.long)
    network.head.temperature *= network.head.temperature.new_tensor(
        [_best_temperature(kind_logits, kinds), _best_temperature(logits, first)]
    )
    right = kind_logits.argmax(dim=1) == kinds
    worded = torch.tensor([bool(decision.right.far) for example in examples for decision in example.decisions])
    right[worded] &= logits.argmax(dim=1) == first
    return sum(bool(own.all()) for own in right.split([len(each.decisions) for each in examples])) / len(examples)


def build_planner(settings: PlannerSettings) -> None:
    """It resumes from the checkpoints, which lie beside the output."""
    folder = Path(settings.output_dir)
    require_new(folder)
    subjects = read_subjects(SUBJECTS)
    seen = list(subjects)[:-_HELD_OUT_SUBJECTS]
    unseen = list(subjects)[-_HELD_OUT_SUBJECTS:]
    asked, names = read_simple_questions(Path(settings.simple_questions))
    reserved = set(sorted({each.relation.name for each in asked})[::_HELD_OUT_RELATIONS])
    taught = [each for each in asked if each.relation.name not in reserved]

    def draw(own: list[str], held_out: bool, count: int, number: int) -> list[Example]:
        rng = Random(f"{settings.seed} {held_out} {number}")
        peoples = [each for each in asked if each.relation.name in reserved] if held_out else taught
        return [draw_example([subjects[name] for name in own], peoples, names, rng) for _ in range(count)]

    accelerator = Accelerator(mixed_precision="no")
    ref = resolve("model", settings.model)
    torch.manual_seed(settings.seed)
    lm = load_causal_lm(ref, best_dtype("auto", accelerator.device), "model")
    if accelerator.device.type == "cpu":
        lm.set_attn_implementation("eager")  # the quicker one in training on short rows
    adapted = add_lora(lm, settings.lora)
    fuse_lora(adapted)
    network = PlannerNetwork(adapted.get_base_model(), load_tokenizer(ref))
    schedule = settings.train
    stage = Stage(
        "planner",
        network,
        lambda number: draw(seen, False, schedule.batch_size, number),
        schedule,
        schedule.steps,
        rates={"head.mix": _MIX_RATE * schedule.learning_rate},
    )
    Loop(accelerator, Config(seed=settings.seed), folder.with_name(f"{folder.name}-checkpoints"), alone=True).fit(stage)
    exact = calibrate(network, draw(unseen, True, settings.calibration, 0), schedule.batch_size)
    card = _CARD.format(
        settings=settings,
        subjects=", ".join(seen),
        held_out=" and ".join(unseen),
        questions=sum(len(each.questions) for each in taught),
        exact=exact,
        relations=", ".join(sorted({each.relation.name for each in taught})),
    )
    save_planner(folder, adapted, network, ref, card)
