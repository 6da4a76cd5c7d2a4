"""The heads' weights before any training, which recipes/fit_priors.py fits. docs/priors.md describes the file.

It has a table for each group of features, whose rows are in the order of the columns that the heads read.
"""

import json

from higpt_kit import shipped

PRIORS = json.loads((shipped.PRIORS / "weights.json").read_text(encoding="utf-8"))
# Weights are interpolated between these numbers of visible examples: a relation's edges, or a label's nodes.
PAIR_KNOTS = (0, 1, 6, 50)
LABEL_KNOTS = (0, 1, 5, 30, 200)
