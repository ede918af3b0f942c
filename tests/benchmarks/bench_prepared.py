"""Finding dummy groups and derived columns, and their curves beside the same model behind a pipeline."""

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures

from pdwidget import Explainer
from pdwidget.data.features import FeatureTable
from tests.benchmarks.timing import duration, header, row, side_by_side, timed, verdict


def finding():
    rng = np.random.default_rng(0)
    header("Finding, 5,000 rows", "100 columns (50 ms)", "5,000 columns", "Ratio (50x is linear)")
    for name, draw in {
        "Numbers": lambda shape: rng.normal(size=shape),
        "Sparse counts": lambda shape: rng.poisson(0.05, shape),
        "Rare flags": lambda shape: rng.random(shape) < 0.02,
    }.items():
        tables = (pd.DataFrame(draw((5000, columns))).add_prefix("c_") for columns in (100, 5000))
        few, many = (timed(lambda X=X: FeatureTable(X).features)[0] for X in tables)
        row(name, verdict(duration(few), few < 0.05), duration(many), f"{many / few:.0f}x")


def curves():
    rng = np.random.default_rng(0)
    raw = pd.DataFrame(rng.normal(size=(3000, 10))).add_prefix("x")
    raw = raw.assign(**{f"c{at}": rng.choice(list("abcde"), 3000) for at in range(5)})
    y = raw.x0**2 / 4 + raw.x1 / 2 + (raw.c0 == "a") + rng.normal(size=3000) / 4
    encode = make_column_transformer(
        (OneHotEncoder(sparse_output=False), [f"c{at}" for at in range(5)]),
        (PolynomialFeatures(include_bias=False), ["x0"]),
        remainder="passthrough",
        verbose_feature_names_out=False,
    ).set_output(transform="pandas")
    X = encode.fit_transform(raw)
    header("The default picture", "Prepared table", "Pipeline", "Ratio (1.5x at most)")
    for name, learner in {"Forest": RandomForestRegressor(100, min_samples_leaf=5), "Ridge": Ridge()}.items():
        pipeline = make_pipeline(encode, learner.fit(X, y))
        logged = TransformedTargetRegressor(pipeline, func=np.log, inverse_func=np.exp).fit(raw, np.exp(y))
        for title, options, peer in [
            (name, {}, pipeline),
            (f"{name}, `inverse`", {"inverse": np.exp}, logged),
        ]:
            ours, theirs = side_by_side(
                lambda own=learner, options=options: Explainer(own, X, n_jobs=1, **options).curves(),
                lambda peer=peer: Explainer(peer, raw, n_jobs=1).curves(),
                rounds=5,
            )
            row(
                title,
                duration(ours),
                duration(theirs),
                verdict(f"{ours / theirs:.2f}x", ours <= 1.5 * theirs),
            )


def main():
    finding()
    print()
    curves()
