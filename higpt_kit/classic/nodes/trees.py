"""Gradient-boosted trees on raw values and native categories, and the space that is searched."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from higpt_kit.arrays import Array
from higpt_kit.classic.nodes.inputs import Inputs
from higpt_kit.graph.store import TEST, TRAIN, VALID
from higpt_kit.training.fitting import CUT_SHORT, FINISHED, Fitted

# Each setting's first value, and the range that is searched on a log scale.
SPACE: dict[str, tuple[Any, Any, Any]] = {
    "learning_rate": (0.05, 0.02, 0.3),
    "leaves": (31, 4, 256),
    "least_in_leaf": (20, 1, 200),
    "columns": (0.5, 0.1, 1.0),
    "rows": (0.8, 0.5, 1.0),
    "l2": (1.0, 0.01, 100.0),
}
_ROUNDS = 3000
_PATIENCE = 50


@dataclass(frozen=True, eq=False)
class _Job:
    x: list[Array]  # for training and for validation
    y: list[Array]
    categorical: list[int]
    classes: int
    chosen: dict[str, Any]
    seed: int
    late: Callable[[], bool]

    def named(self, *names: str) -> dict[str, Any]:
        """The chosen settings under a library's names for them."""
        return {name: self.chosen[ours] for name, ours in zip(names, SPACE, strict=True)}

    def by_task(self, regression: Any, binary: Any, multiclass: Any) -> Any:
        return regression if not self.classes else binary if self.classes == 2 else multiclass


Booster = tuple[Callable[[Array], Array], int]  # raw scores, and the rounds that were kept


def _lightgbm(job: _Job) -> Booster:
    import lightgbm

    def stop(state: Any) -> None:
        if job.late():
            raise lightgbm.EarlyStopException(state.iteration, state.evaluation_result_list)

    settings = job.named("eta", "num_leaves", "min_data_in_leaf", "feature_fraction", "bagging_fraction", "lambda_l2")
    settings["min_data_in_leaf"] = min(settings["min_data_in_leaf"], max(len(job.y[TRAIN]) // 10, 1))
    settings |= {"bagging_freq": 1, "seed": job.seed % 2**31, "verbosity": -1, "force_col_wise": True}
    settings |= job.by_task({}, {"objective": "binary"}, {"objective": "multiclass", "num_class": job.classes})
    train = lightgbm.Dataset(job.x[TRAIN], job.y[TRAIN], categorical_feature=job.categorical)
    callbacks: list[Any] = [lightgbm.early_stopping(_PATIENCE, verbose=False), stop]
    valid = train.create_valid(job.x[VALID], job.y[VALID])
    model = lightgbm.train(settings, train, _ROUNDS, [valid], callbacks=callbacks)
    return lambda x: np.asarray(model.predict(x, raw_score=True)), model.best_iteration


def _xgboost(job: _Job) -> Booster:
    import xgboost

    class Stop(xgboost.callback.TrainingCallback):
        def after_iteration(self, *_: Any, **__: Any) -> bool:
            return job.late()

    def matrix(x: Array, y: Array | None = None) -> Any:
        kinds = ["c" if column in job.categorical else "q" for column in range(x.shape[1])]
        return xgboost.DMatrix(x, y, feature_types=kinds, enable_categorical=True)

    settings = job.named("eta", "max_leaves", "min_child_weight", "colsample_bytree", "subsample", "lambda")
    settings["min_child_weight"] /= 20  # it counts second derivatives, not rows
    settings |= {"grow_policy": "lossguide", "max_depth": 0, "seed": job.seed}
    settings["objective"] = job.by_task("reg:squarederror", "binary:logistic", "multi:softprob")
    settings |= job.by_task({}, {}, {"num_class": job.classes})
    train, valid = map(matrix, job.x, job.y, strict=False)
    callbacks = [xgboost.callback.EarlyStopping(rounds=_PATIENCE, save_best=True), Stop()]
    model = xgboost.train(settings, train, _ROUNDS, evals=[(valid, "valid")], verbose_eval=False, callbacks=callbacks)
    return lambda x: model.predict(matrix(x), output_margin=True), model.num_boosted_rounds()


def _catboost(job: _Job) -> Booster:
    import catboost

    def pool(x: Array, y: Array | None = None) -> Any:
        frame = pd.DataFrame(x).fillna(dict.fromkeys(job.categorical, -1)).astype(dict.fromkeys(job.categorical, int))
        return catboost.Pool(frame, y, cat_features=job.categorical)

    settings = job.named("learning_rate", "depth", "min_data_in_leaf", "rsm", "subsample", "l2_leaf_reg")
    settings |= {"depth": round(np.log2(settings["depth"])), "bootstrap_type": "Bernoulli", "iterations": _ROUNDS}
    settings |= {"random_seed": job.seed, "allow_writing_files": False, "logging_level": "Silent"}
    settings |= {"loss_function": job.by_task("RMSE", "Logloss", "MultiClass")}
    settings |= job.by_task({}, {}, {"classes_count": job.classes})
    model = catboost.CatBoost(settings)
    stop = SimpleNamespace(after_iteration=lambda _: not job.late())
    train, valid = map(pool, job.x, job.y, strict=False)
    model.fit(train, eval_set=valid, early_stopping_rounds=_PATIENCE, callbacks=[stop])
    return lambda x: model.predict(pool(x), prediction_type="RawFormulaVal"), model.tree_count_


TREES = {"lightgbm": _lightgbm, "xgboost": _xgboost, "catboost": _catboost}


def fit_trees(kind: str, nfa: bool, inputs: Inputs, chosen: dict[str, Any], deadline: float) -> Fitted:
    """What is kept is the test nodes' scores."""
    problem = inputs.problem
    x = []
    for view, rows in zip(inputs.views, inputs.rows, strict=True):
        columns = inputs.columns(view, nfa)[rows]
        codes = [np.where(each.code < 0, np.nan, each.code) for each in columns.categories.values()]
        # The last column gives a graph without features something to fit on.
        x.append(np.column_stack([*codes, columns.numbers, rows % 2 * (not codes and not columns.names)]))
    y = [problem.y[nodes] for nodes in problem.asked]

    def late() -> bool:
        return time.monotonic() > deadline

    job = _Job(x[:TEST], y[:TEST], list(range(len(codes))), len(problem.classes), chosen, inputs.settings.seed, late)
    predict, rounds = TREES[kind](job)
    status = CUT_SHORT if late() else FINISHED
    valid, test = (predict(each).reshape(len(each), -1) for each in x[VALID:])
    if len(problem.classes) == 2:
        valid, test = (np.hstack([np.zeros_like(logits), logits]) for logits in (valid, test))
    return Fitted(problem.validate(valid, inputs.settings.metric), test, rounds, rounds, status)
