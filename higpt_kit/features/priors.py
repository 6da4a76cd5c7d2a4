"""The figures of evidence about a triple, in column order, each with the weights that it has before any training.

The first weight is for "this relation rather than another", the second for "these two nodes are linked at all".
They are rounded from a linear fit on validation relations; docs/method.md says which.
"""

WORDS = {  # from the relation's description
    "source_cosine": (0.0, 0),
    "target_cosine": (-0.1, 0),
    "source_role": (0.3, 0),
    "target_role": (0.55, 0),
    "source_kind_role": (0.0, 0),
    "target_kind_role": (-0.1, 0),
    "source_in_target_role": (-0.1, 0),
    "target_in_source_role": (0.05, 0),
    "source_example": (0.1, 0),
    "target_example": (0.05, 0),
    "source_predicted": (0.55, 0),
    "target_predicted": (0.4, 0),
    "source_has_like_relations": (0.1, 0),
    "target_has_like_relations": (0.3, 0),
    "keywords_covered": (0.4, 0),
    "like_relations_fit": (0.2, 0),
    "predicted_cosine": (0.2, 0),
    "roles_alike": (0.2, 0),
}
END = {  # once for the source and once for the target
    "expected": (0, 0),  # first, as ranking starts from it
    "count": (0.2, 0),
    "has_one": (0, -0.2),
    "share": (0.05, -0.05),
    "count_as_other_end": (0, -0.2),
    "degree": (0, -0.2),
    "odd_degree": (-0.4, -0.05),
    "ends_repeat": (-0.2, -0.2),
    "toward_prototype": (-0.05, 0),
    "white_prototype_cosine": (0.15, -0.1),
    "prototype_focus": (-0.35, -0.45),
    "prototype_cosine": (0.4, -0.1),
    "edge_types_cosine": (0.3, 0.1),
    "edge_types_odds": (0.35, 0),
    "toward_peers": (-0.05, -0.2),
    "peers_cosine": (0.1, 0.3),
    "fact_rules_sum": (0.05, -0.2),
    "fact_rules_best": (0.1, 0.35),
    "fact_rules_mean": (0.05, 0.3),
    "nearest_example": (0.25, -0.35),
    "example_density": (0, -0.25),
    "named_by_other_end": (0, 0.3),
    "usually_named": (0, 0),
}
PAIR = {
    "log_edges": (0, 0),  # these two come first, as the pair head looks them up
    "lead_over_rivals": (0, 0),
    "surroundings_cosine": (0, 0),  # only for a relation with no edges
    "symmetric": (0, 0),
    "type_odds": (0.6, 0),
    "cosine": (0, 0.9),
    "usual_cosine": (0, 0),
    "odd_cosine": (-0.5, -0.8),
    "spelling": (0, 0.15),
    "usual_spelling": (0, 0),
    "odd_spelling": (0, -0.15),
    "loop": (0, -3),
    "nearest_pair": (0.15, 0.75),
    "pair_density": (0.05, 0.3),
    "paths": (0, 0),
    "paths_through_rare_nodes": (0, 0.4),
    "linked": (0, 0.45),
    "edge_confidence": (0.05, 0),
    "edge_recall": (0.3, 0.2),
    "edge_relative": (0.3, 0.2),
    "edge_confidence_sum": (0.05, -0.05),
    "edge_relative_sum": (0.25, 0.15),
    "path_confidence": (0.1, 0.2),
    "path_recall": (0.3, 0.1),
    "path_relative": (0.15, 0.45),
    "path_confidence_sum": (0.05, -0.1),
    "path_relative_sum": (0.2, -0.2),
}
WIDTHS = (len(WORDS), len(END), len(END), len(PAIR))
# Those that don't depend on the relation's edges, or don't need them.
BLIND = {
    "type_odds",
    "degree",
    "named_by_other_end",
    "cosine",
    "spelling",
    "loop",
    "paths",
    "paths_through_rare_nodes",
    "linked",
}

# The weights move with the number of the relation's visible edges. At each of these numbers: the factor on the words,
# the factor on the rest that depends on the relation, and the biases of the two scores.
KNOTS = {0: (1.4, 0.0, 0.0, 0.0), 1: (1.15, 1.0, 1.3, 1.1), 6: (0.9, 1.3, 0.6, 1.0), 50: (0.75, 1.45, -0.15, 1.2)}
# At the same numbers, for judging: the weights of the first score and of the lead over rivals, and a bias.
JUDGING = ((0.2, 3.0, 1.3), (0.6, 2.0, 1.0), (0.9, 1.0, 0.5), (1.0, 0.0, 0.0))
# With no edges at all, these weights and this bias alone say whether two nodes are linked.
LINK_WITHOUT_EDGES = {"surroundings_cosine": 1.2, "cosine": 0.5, "spelling": 0.3, "named_by_other_end": 0.4}
LINK_WITHOUT_EDGES |= {"paths": 0.3, "linked": 1.3, "loop": -3, "bias": -1.2}
