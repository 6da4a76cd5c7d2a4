import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from higpt_kit.arrays import renumbered, stable_order

keys = st.lists(st.integers(0, 5) | st.integers(2**62, 2**62 + 3) | st.integers(0, 2**63 - 1), max_size=60)


@given(keys | st.lists(st.integers(0, 30)))
def test_quick_orders_equal_numpys(values):
    values = np.array(values, np.int64)
    assert np.array_equal(stable_order(values), np.argsort(values, kind="stable"))
    assert all(map(np.array_equal, renumbered(values), np.unique(values, return_inverse=True), strict=False))
