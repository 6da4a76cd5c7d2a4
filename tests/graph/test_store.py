import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import random_graph


@given(st.integers(0, 10_000), st.integers(0, 29), st.integers(0, 3))
def test_the_nodes_that_complete_an_edge_are_those_for_which_it_holds(seed, node, relation):
    graph, every = random_graph(seed, edges=400), np.arange(30)
    np.testing.assert_array_equal(graph.completes(node, relation, 0), graph.holds(every, relation, node))
    np.testing.assert_array_equal(graph.completes(node, relation, 1), graph.holds(node, relation, every))
