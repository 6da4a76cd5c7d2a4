"""Reading the heads of a run of format 1, whose features came scaled by constants that its weights do not hold."""

import torch
from torch import Tensor

from higpt_kit.features.labels import LABEL_FEATURES
from higpt_kit.features.pairs import PAIR_FEATURES

# Each factor with its features. A name without `source_` or `target_` stands for both ends; the other features had 1.
_PAIR_SCALES = {
    1 / 5: "expected share",
    1 / 4: "nearest_example example_density log_edges lead_over_rivals nearest_pair pair_density",
    1 / 3: "degree edge_types_odds",
    1 / 2: "count count_as_other_end odd_degree",
    10**0.5 / 2: "paths_through_rare_nodes",
    2: "edge_types_cosine named_by_other_end usually_named edge_confidence edge_recall edge_relative "
    "path_confidence path_recall path_relative",
    3: "has_like_relations white_prototype_cosine prototype_cosine toward_peers peers_cosine fact_rules_best "
    "fact_rules_mean surroundings_cosine cosine usual_cosine odd_cosine spelling usual_spelling odd_spelling",
    5: "toward_prototype",
    10: "source_cosine target_cosine predicted",
    20: "roles_alike",
    30: "predicted_cosine",
}
_LABEL_SCALES = {
    1 / 4: "log_examples",
    1 / 2: "frequency votes_mass sibling_votes_mass spread_votes_mass spread_beliefs_mass sampled_votes_mass",
    8: "text text_and_surroundings self_taught",
}
_JUDGING_PRIOR = ((0.2, 3.0, 1.3), (0.6, 2.0, 1.0), (0.9, 1.0, 0.5), (1.0, 0.0, 0.0))
_NODE_PERCEPTRON_SCALE = 1 / 3


def _scales(factors: dict[float, str], features: tuple[str, ...]) -> Tensor:
    scale = {name: factor for factor, names in factors.items() for name in names.split()}
    bare = [name.removeprefix("source_").removeprefix("target_") for name in features]
    return torch.tensor([scale.get(name, scale.get(short, 1.0)) for name, short in zip(features, bare, strict=True)])


def upgrade_weights(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """The graph model's state dict in today's format. It gives the same answers. A later one is returned as it is."""
    if "pair_head.scale" in weights:
        return weights
    return weights | {
        "pair_head.scale": _scales(_PAIR_SCALES, PAIR_FEATURES),
        "pair_head.judging_prior": torch.tensor(_JUDGING_PRIOR),
        "node_head.scale": _scales(_LABEL_SCALES, LABEL_FEATURES),
        "node_head.correct.0.weight": _NODE_PERCEPTRON_SCALE * weights["node_head.correct.0.weight"],
    }
