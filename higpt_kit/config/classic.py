"""The settings of the classic methods. docs/classic.md explains them."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from higpt_kit.yamlfile import Names, Strict

Share = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Hops = Annotated[int, Field(ge=1, le=16)]


def _commas(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return [value] if isinstance(value, int | float) else value


Listed = BeforeValidator(_commas)
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class NFASettings(Strict):
    hops: Hops = 1
    by_relation: bool = False
    cap: PositiveInt | None = None
    degree: bool = False
    categorical: Annotated[Names, Listed] = ()
    categories: PositiveInt = 100


class ScaleSettings(Strict):
    hops: Hops = 3
    cap: Annotated[int, Field(ge=2, le=10_000)] = 64
    width: PositiveInt = 128
    dropout: Share = 0.5
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 5e-4
    steps: PositiveInt = 300
    temperature: PositiveFloat = 1.0
    sparsity: NonNegativeFloat = 0.005
    sharpness: NonNegativeFloat = 0.01


class BaselineSettings(Strict):
    target: str = "label"
    type: str | None = None
    task: Annotated[Literal["auto", "classification", "regression"], AnyCase] = "auto"
    split: Annotated[Literal["given", "rl", "rh", "th", "thi"], AnyCase] = "given"
    seed: Seed = 0
    models: Annotated[Names, Listed] = ()
    metric: Literal["ap", "auc"] = "ap"
    budget: PositiveFloat = 300
    memory: PositiveFloat | None = None
    trials: PositiveInt = 30
    text_width: NonNegativeInt = 64
    text_model: str | None = None
    width: Annotated[int, Field(ge=4, multiple_of=4)] | None = None
    blocks: Hops = 3
    steps: PositiveInt = 1000
    patience: PositiveInt = 200
    learning_rates: Annotated[tuple[PositiveFloat, ...], Listed, Field(min_length=1)] = (3e-3, 1e-3, 3e-4, 1e-4, 3e-5)
    dropouts: Annotated[tuple[Share, ...], Listed, Field(min_length=1)] = (0.2, 0.1, 0.0)
    scalers: Annotated[tuple[Literal["standard", "quantile"], ...], Listed, Field(min_length=1)] = (
        "standard",
        "quantile",
    )
    nfa: NFASettings = NFASettings()
    scalegnn: ScaleSettings = ScaleSettings()


class SkeletonSettings(Strict):
    target_type: Annotated[Names, Listed] = ()
    targets: str | None = None
    strategy: Annotated[Literal["alpha", "beta", "gamma"], AnyCase] = "gamma"
    d1: Annotated[int, Field(ge=0, le=16)] = 3
    d2: Annotated[int, Field(ge=0, le=16)] = 1
    k: Annotated[NonNegativeInt | Literal["all"], AnyCase] = 2
    pool: Literal["mean", "sum"] = "mean"
    categorical: Annotated[Names, Listed] = ()


class XGCNSettings(Strict):
    width: PositiveInt = 64
    hidden: PositiveInt = 1024
    propagation: Literal["adjacency", "pagerank"] = "adjacency"
    smoothing: Annotated[int, Field(ge=0, le=1000)] = 9
    whiten: bool = True
    pagerank_top: PositiveInt = 30
    loss: Literal["bpr", "softmax"] = "bpr"
    batch_size: PositiveInt = 4096
    learning_rate: PositiveFloat = 1e-3
    epochs: PositiveInt = 200
    patience: PositiveInt = 20
    refresh_every: PositiveInt | None = None
    refreshes: NonNegativeInt | None = None


LinkBaseline = Literal["popularity", "resource_allocation", "lightgcn", "graphsage"]


class EmbedSettings(XGCNSettings):
    relation: str | None = None
    seed: Seed = 0
    seconds: PositiveFloat = 300
    k: Annotated[tuple[PositiveInt, ...], Listed, Field(min_length=1)] = (20,)
    negatives: Annotated[int, Field(ge=0, le=10_000)] = 0
    questions: PositiveInt = 10_000
    baselines: Annotated[tuple[LinkBaseline, ...], Listed] = (
        "popularity",
        "resource_allocation",
        "lightgcn",
        "graphsage",
    )
