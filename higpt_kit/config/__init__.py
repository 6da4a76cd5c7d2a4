"""Every setting, with its default. recipes/default.yaml explains them."""

from collections.abc import Container, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    model_validator,
)

from higpt_kit import shipped
from higpt_kit.config.classic import Listed, NFASettings, Seed, Share, SkeletonSettings, XGCNSettings
from higpt_kit.errors import InputError
from higpt_kit.yamlfile import Document, Model, Names, Strict, as_list, parse_yaml, read_yaml

Precision = Literal["auto", "bf16", "fp32"]
Verbatim = Annotated[str, StringConstraints(strip_whitespace=False)]


class TextSettings(Strict):
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    revision: str | None = None
    prefix: Verbatim | None = None
    steps: NonNegativeInt = 0
    learning_rate: PositiveFloat = 2e-5


class SamplerSettings(Strict):
    per_hop: Annotated[int, Field(ge=1, le=1000)] = 10
    per_relation: PositiveInt = 5
    informativeness: Literal["agreement", "mutual_information", "degree"] = "agreement"
    drop_sparse: bool = False
    distant: Annotated[int, Field(ge=0, le=100)] = 0


class EncoderSettings(Strict):
    hidden: PositiveInt = 128
    rank: PositiveInt = 32
    layers: Annotated[int, Field(ge=1, le=3)] = 2
    dropout: Share = 0.1
    weights_from: Literal["description", "lookup"] = "description"
    module: str | None = None


class Schedule(Strict):
    """A stage's length and learning rate. `epochs`, when set, replaces `steps`."""

    steps: NonNegativeInt
    epochs: PositiveFloat | None = None
    batch_size: PositiveInt
    accumulation: PositiveInt = 1
    learning_rate: PositiveFloat
    warmup: Share = 0.1


class EvidenceStage(Schedule):
    steps: NonNegativeInt = 500
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 1e-2
    episodes: PositiveInt = 12
    edges: PositiveInt = 700


class GraphStage(Schedule):
    steps: NonNegativeInt = 200
    batch_size: PositiveInt = 48
    learning_rate: PositiveFloat = 2e-3
    reconstruction: NonNegativeFloat = 1.0
    contrast: NonNegativeFloat = 0.5
    description: NonNegativeFloat = 0.25
    temperature: PositiveFloat = 0.07


class AlignStage(Schedule):
    method: Literal["regression", "matching"] = "regression"
    steps: NonNegativeInt = 100
    batch_size: PositiveInt = 64
    learning_rate: PositiveFloat = 1e-2


class Mix(Strict):
    """Each task's share of the instructions. Further keys are the names of users' own tasks."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, NonNegativeFloat] = Field(init=False)

    classify: NonNegativeFloat = 5
    judge: NonNegativeFloat = 3
    infer: NonNegativeFloat = 2


class TuneStage(Schedule):
    steps: NonNegativeInt = 60
    batch_size: PositiveInt = 6
    learning_rate: PositiveFloat = 1.5e-3
    examples: PositiveInt | None = None
    mix: Mix = Mix()
    graph_dropout: Share = 0.2
    renamed: Share = 0.4
    validation: NonNegativeInt = 50


class AdaptStage(Schedule):
    steps: NonNegativeInt = 0
    batch_size: PositiveInt = 4
    learning_rate: PositiveFloat = 3e-4
    thoughts: bool = False
    teacher: str | None = None


class LoraSettings(Strict):
    rank: PositiveInt = 8
    alpha: PositiveFloat = 16
    dropout: Share = 0.0
    targets: Names = ("all-linear",)


class LLMSettings(Strict):
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    revision: str | None = None
    prompts: str | None = None
    max_tokens: Annotated[int, Field(ge=32, le=32_768)] = 512
    choices: Annotated[int, Field(ge=2)] = 4
    neighbours: Literal["tokens", "text"] = "tokens"
    gradient_checkpointing: bool = False


class EvalSettings(Strict):
    questions: PositiveInt = 2000
    llm_questions: NonNegativeInt = 200
    ranked: NonNegativeInt = 100
    shots: tuple[PositiveInt, ...] = (1, 5)
    draws: PositiveInt = 3


class HeldOut(Strict):
    """The relations that training never sees: `valid` chooses the model and `test` measures it."""

    valid: Names = ()
    test: Names = ()

    def among(self, names: Container[str]) -> HeldOut:
        return HeldOut(**{side: tuple(name for name in own if name in names) for side, own in self})


def _holdout(value: Any) -> Any:
    if value is None or (isinstance(value, str) and value.lower() == "none"):
        return "none"
    if isinstance(value, str) and value != "auto":
        return {"test": [name.strip() for name in value.split(",")]}
    return {"test": value} if isinstance(value, list) else value


def _target_type(value: Any) -> Any:
    return {"target_type": value} if isinstance(value, str | list) else value


class OtherGraph(Strict):
    """A further graph to train on, with all its relations but those under `without`."""

    graph: str
    relations: str | None = None
    without: Names = ()

    @model_validator(mode="before")
    @classmethod
    def _bare_path(cls, value: Any) -> Any:
        return {"graph": value} if isinstance(value, str) else value


class Config(Strict):
    graph: str = "wordnet"
    relations: str | None = None
    also: Annotated[tuple[OtherGraph, ...], BeforeValidator(as_list)] = ()
    start_from: str | None = None
    output_dir: str | None = None
    overwrite: bool = False
    seed: Seed = 0
    holdout: Annotated[HeldOut | Literal["auto", "none"], BeforeValidator(_holdout)] = "auto"
    waive: Names = ()
    precision: Precision = "auto"
    trackers: Names = ()
    checkpoint_seconds: NonNegativeFloat = 60
    train_edges: Annotated[int, Field(ge=100)] | None = 500_000
    columns: Literal["none", "own", "aggregated"] = "none"
    embeddings: Annotated[tuple[Literal["features", "candidates"], ...], Listed] = ()
    compress: Annotated[SkeletonSettings | None, BeforeValidator(_target_type)] = None
    tasks: Annotated[Names, Listed] = ()
    predictors: Annotated[Names, Listed] = ()
    nfa: NFASettings = NFASettings()
    xgcn: XGCNSettings = XGCNSettings()
    text: TextSettings = TextSettings()
    sampler: SamplerSettings = SamplerSettings()
    encoder: EncoderSettings = EncoderSettings()
    llm: LLMSettings = LLMSettings()
    lora: LoraSettings = LoraSettings()
    evidence: EvidenceStage = EvidenceStage()
    pretrain: GraphStage = GraphStage()
    align: AlignStage = AlignStage()
    tune: TuneStage = TuneStage()
    adapt: AdaptStage = AdaptStage()
    eval: EvalSettings = EvalSettings()


def load_settings(model: type[Model], file: Path | None, overrides: Sequence[str]) -> Model:
    """The defaults, then the file, then each `key.subkey=value`."""
    document = read_yaml(shipped.find(file)) if file else Document("settings")
    if not isinstance(document.data, dict):
        document.validate(model)
        document.data = {}
    for override in overrides:
        _apply(document, override)
    return document.validate(model)


def load_config(file: Path | None = None, overrides: Sequence[str] = ()) -> Config:
    return load_settings(Config, file, overrides)


def _apply(document: Document, override: str) -> None:
    name, equals, text = override.partition("=")
    if not equals:
        raise InputError(f"argument {override!r} is no setting. Write settings as key=value, such as seed=1.")
    place = f"argument {override!r}"
    key = tuple(name.split("."))
    section = document.data
    for depth, part in enumerate(key[:-1], 1):
        if not isinstance(section.get(part), dict):
            section[part], document.places[key[:depth]] = {}, place
        section = section[part]
    # Only lists and mappings are read as YAML, so that a path with `#` or `:` stays whole.
    given = parse_yaml(text, place) if text.startswith(("[", "{")) or text == "null" else Document(place, text)
    section[key[-1]] = given.data
    document.places |= {(*key, *inner): place for inner in ((), *given.places)}
