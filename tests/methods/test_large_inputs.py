"""Methods that work in blocks on a large table give what they give on the whole of it."""

import numpy as np
import polars as pl
import pytest
from conftest import toy_table

from netrep.classifiers import qda
from netrep.representations import handcrafted


@pytest.mark.parametrize("scaling", handcrafted.SCALERS)
def test_features_that_are_scaled_in_blocks(here, monkeypatch, scaling):
    flows = toy_table("t.csv", 20_000).with_columns(gappy=pl.col("size").log())
    y = (flows.drop_in_place("label") == "dos").to_numpy().astype(int)
    whole = handcrafted.Handcrafted(scaling).fit_transform(flows, y)
    monkeypatch.setattr(handcrafted, "BLOCK", 30_000)
    in_blocks = handcrafted.Handcrafted(scaling).fit_transform(flows, y)
    tolerance = 0.1 if scaling == "iqr" else 1e-5  # its quartiles come from a third of the rows
    np.testing.assert_allclose(in_blocks, whole, rtol=tolerance, atol=tolerance)


def test_qda_on_the_moments_of_large_classes(monkeypatch):
    random = np.random.default_rng(0)
    y = np.r_[random.integers(2, size=3000), 2]
    X = (random.normal(size=(len(y), 5)) @ random.normal(size=(5, 6)) + y[:, None]).astype("f4")
    whole = qda.QDA().fit(X, y).predict_proba(X)
    monkeypatch.setattr(qda, "BLOCK", 1000)
    assert len(qda._rows_to_fit(X, np.flatnonzero(y == 0))) == 12
    np.testing.assert_allclose(qda.QDA().fit(X, y).predict_proba(X), whole, atol=1e-9)
