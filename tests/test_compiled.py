import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from higpt_kit.compiled import product


@given(st.integers(0, 30), st.integers(1, 30), st.integers(0, 9), st.integers(0, 99))
def test_a_product_with_repeated_entries_equals_the_dense_one(rows, columns, width, seed):
    rng = np.random.default_rng(seed)
    starts = np.append(0, rng.integers(6, size=rows).cumsum())
    entries = rng.normal(size=starts[-1]).astype(np.float32), rng.integers(columns, size=starts[-1])
    matrix, x = sparse.csr_array((*entries, starts), shape=(rows, columns)), rng.normal(size=(width, columns)).T
    np.testing.assert_allclose(product(matrix, x), matrix.toarray() @ x, atol=1e-4)
