"""Each loss beside a slow and obvious version, and each calibrator on scores whose truth is planted."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.special import expit, log_softmax, logsumexp

from higpt_kit.config import load_config
from higpt_kit.models.llm.knowledge import Knowledge
from higpt_kit.pipeline.job import load_data, prepare, resolved, start_accelerator
from higpt_kit.tasks.infer import Infer
from higpt_kit.tasks.rows import INFER, JUDGE, LINKED, LISTED, RANK_SOURCE, REPLACED, REVERSED, SLOTS, PairRows
from higpt_kit.training import calibrate, fusion
from higpt_kit.training.language_stages import tune_stage
from higpt_kit.training.loop import Loop
from higpt_kit.training.losses import pair_losses
from tests.helpers import questions, random_graph


def pair_rows(size, rng, real_share=0.7):
    real = rng.random((size, SLOTS)) < real_share
    real[:, 0] = True
    shape = real.shape
    return PairRows(
        np.zeros((*shape, 2)),
        np.zeros(shape, int),
        real,
        -rng.random(shape),
        rng.integers(2, size=size),
        np.zeros(shape),
    )


def test_the_pair_losses_equal_their_definitions():
    rng = np.random.default_rng(0)
    rows, scores = pair_rows(20, rng), rng.normal(size=(20, SLOTS, 4)).astype(np.float32)
    found = pair_losses(torch.tensor(scores), rows)
    kinds = [
        (range(1, 8), 0.7), ([REVERSED], 0.07), ([LISTED], 3.5), ([LINKED], 0.15),
        *((range(REPLACED + turn, SLOTS, 3), share) for turn, share in enumerate((0.3, 0.08, 0.05))),
    ]  # fmt: skip
    for row, (own, real) in enumerate(zip(scores, rows.real, strict=True)):
        relations = [own[slot, INFER] for slot in range(8) if real[slot]]
        assert found["infer"][row] == pytest.approx(logsumexp(relations) - relations[0], abs=1e-5)
        ends = [
            own[slot, RANK_SOURCE + rows.side[row]] - rows.log_chance[row, slot]
            for slot in (0, *range(REPLACED, SLOTS))
            if real[slot]
        ]
        assert found["rank"][row] == pytest.approx(0.3 * (logsumexp(ends) - ends[0]), abs=1e-5)
        present = [
            ([-np.log(expit(-own[slot, JUDGE])) for slot in slots if real[slot]], share) for slots, share in kinds
        ]
        means, shares = zip(*((np.mean(losses), share) for losses, share in present if losses), strict=True)
        assert found["judge"][row] == pytest.approx(
            (np.average(means, weights=shares) - np.log(expit(own[0, JUDGE]))) / 2, abs=1e-5
        )


@pytest.mark.parametrize(("helpful", "gate"), [(True, 1), (False, 0)])
def test_the_graph_calibrator_uses_the_correction_only_if_it_helps(helpful, gate):
    rng = np.random.default_rng(0)
    rows = pair_rows(400, rng, 1)
    base, correction = torch.tensor(rng.normal(size=(2, 400, SLOTS, 4)), dtype=torch.float32)
    base[:, 0] += 1
    correction[:, 0] += 4 * helpful
    fitted = calibrate._fit_task(Infer(), rows, base, correction, np.ones((400, SLOTS), bool), torch.nn.Linear(1, 1))
    assert fitted[True]["correction"] == gate


def test_the_graph_calibrator_undoes_a_planted_scale_and_bias():
    """With unit normal scores whose means are 2 apart, the true log-odds are twice the score."""
    rng = np.random.default_rng(0)
    rows = pair_rows(2000, rng, 1)
    odds = 2 * (rng.normal(size=(2000, SLOTS)) + np.where(np.arange(SLOTS) == 0, 1, -1))
    scores = torch.zeros(2000, SLOTS, 4)
    scores[..., JUDGE] = torch.tensor(2 * odds + 2)
    fitted = calibrate._fit_judging(scores, rows, torch.ones(2000), 3)
    assert (fitted["graph_scale"], fitted["graph_bias"]) == pytest.approx((0.5, -1), abs=0.1)


@pytest.mark.parametrize("informed", ["llm", "graph"])
def test_the_llm_calibrator_trusts_whichever_knows(informed):
    rng = np.random.default_rng(0)
    truth, noise = 2 * rng.normal(size=(2, 1000, 4))
    asked = questions("infer", np.zeros(1000, int), candidates=np.tile(np.arange(4), (1000, 1)))
    asked = replace(asked, answer=(truth + rng.gumbel(size=truth.shape)).argmax(axis=1))
    graph, llm = (noise, truth) if informed == "llm" else (truth, noise)
    fitted = fusion._fit(asked, log_softmax(graph, axis=1), 4 * llm)
    if informed == "llm":
        assert fitted["llm_share"] >= 0.9 and fitted["llm_scale"] == pytest.approx(0.25, abs=0.03)
    else:
        assert fitted["llm_share"] <= 0.1 and fitted["llm_scale"] < 0.06


def test_knowledge_credits_the_pair_and_not_the_wording():
    """A stand-in LLM likes short sentences, which must cancel, and knows one fact, which must not."""
    graph = random_graph(0)
    examples = ["{source} is {target}", "{source} has long been known to own {target}", "{source} eats {target}", None]
    graph = replace(
        graph,
        relations=tuple(
            each.model_copy(update={"example": text}) for each, text in zip(graph.relations, examples, strict=True)
        ),
    )
    fact = tuple(b"node 28 has long been known to own node 29")
    llm = SimpleNamespace(likelihood=lambda sentences: [6.0 * (each == fact) - len(each) for each in sentences])
    knowledge = Knowledge(llm, SimpleNamespace(start=(), text=lambda text: tuple(text.encode())))
    asked = questions("infer", np.array([28, 27]), target=np.array([29, 29]), candidates=np.tile(np.arange(3), (2, 1)))
    np.testing.assert_allclose(knowledge(graph, asked, np.zeros((2, 3))), [[-2, 4, -2], [0, 0, 0]], atol=1e-9)


def test_tuning_lowers_the_llms_loss(quick, tmp_path):
    config = resolved(load_config(None, [*quick, "tune.steps=30", "tune.learning_rate=1e-2"]))
    job = prepare(config, load_data(config), start_accelerator(config))
    stage = tune_stage(job.language, job.samples, config, config.tune)
    examples = [example for number in range(5) for example in stage.batch(number)]
    before = job.language.model(examples)["answer"].item()
    Loop(job.accelerator, config, tmp_path).fit(stage)
    assert job.language.model(examples)["answer"].item() < 0.7 * before
