"""Reads CatBoost's splits: on numbers, on single levels, and on target statistics of combined levels."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats, Ints
from pdwidget.models.routes.trees.symmetric import ABOVE, ABOVE_OR_MISSING, EQUAL, ITSELF, Splits

Term = tuple[int, int, float]  # a column, a kind and a border


def read_splits(stored: Mapping[str, Any]) -> Splits:
    """From the model's JSON."""
    known, trees = stored["features_info"], [tree["splits"] or [] for tree in stored["oblivious_trees"]]
    numbers = {own["feature_index"]: own for own in known.get("float_features", [])}
    coded = {own["feature_index"]: own["flat_feature_index"] for own in known.get("categorical_features", [])}

    def term(test: Mapping[str, Any]) -> Term:
        if "float_feature_index" in test:
            own = numbers[test["float_feature_index"]]
            kind = ABOVE_OR_MISSING if own["nan_value_treatment"] == "AsTrue" else ABOVE
            return own["flat_feature_index"], kind, test["border"]
        return coded[test["cat_feature_index"]], EQUAL if "value" in test else ITSELF, test.get("value", 0)

    # Splits are numbered through the borders of numbers, then single levels, then the borders of statistics.
    statistics = [own for own in known.get("ctrs", []) for _ in own["borders"]]
    first = sum(len(own["borders"] or []) for own in numbers.values())
    first += sum(len(own.get("values", [])) for own in known.get("categorical_features", []))
    plain, by_table = [], defaultdict(list)
    for number, split in {own["split_index"]: own for tree in trees for own in tree}.items():
        if split["split_type"] == "OnlineCtr":
            by_table[statistics[number - first]["identifier"]].append(split)
        else:
            plain.append(split)

    terms, keys, sides = [[term(split)] for split in plain], [], []
    for name, splits in by_table.items():
        asked = [statistics[split["split_index"] - first] for split in splits]
        hashes, counts = _table(stored["ctr_data"][name])
        terms.append([term(own) for own in asked[0]["elements"]])
        keys.append(hashes)
        sides += [
            _statistic(own, counts, stored["ctr_data"][name]) > np.float32(split["border"])
            for own, split in zip(asked, splits, strict=True)
        ]
    in_order = [*plain, *(split for splits in by_table.values() for split in splits)]
    place = {split["split_index"]: at for at, split in enumerate(in_order)}
    column, kind, border = np.array([own for some in terms for own in some], float).reshape(-1, 3).T
    none = [0] * len(plain)
    return Splits(
        term_start=_starts(map(len, terms)),
        key_start=_starts([*none, *map(len, keys)]),
        split_start=_starts([*[1] * len(plain), *map(len, by_table.values())]),
        column=column.astype(np.int64),
        kind=kind.astype(np.int64),
        border=np.where(kind == EQUAL, border, border.astype(np.float32)),
        keys=np.concatenate([np.empty(0, np.uint64), *keys]),
        side_start=_starts([*none, *map(len, sides)]),
        sides=np.concatenate([np.empty(0, np.uint8), *sides]),
        level_start=_starts(map(len, trees)),
        leaf_start=_starts(1 << len(tree) for tree in trees),
        split_of_level=np.array([place[own["split_index"]] for tree in trees for own in tree], np.int64),
    )


def _starts(lengths: Iterable[int]) -> Ints:
    return np.cumsum([0, *lengths], dtype=np.int64)


def _table(stored: Mapping[str, Any]) -> tuple[Any, Floats]:
    """The ascending hashes of the combined levels, and their counts. A last row of zeros is for any other."""
    cells, stride = stored["hash_map"], stored["hash_stride"]
    hashes = np.array(list(map(int, cells[::stride])), np.uint64)
    order, counts = np.argsort(hashes), np.zeros((len(hashes) + 1, stride - 1))
    counts[:-1] = np.array([cells[at::stride] for at in range(1, stride)], float).T[order]
    return hashes[order], counts


def _statistic(stored: Mapping[str, Any], counts: Floats, table: Mapping[str, Any]) -> Floats:
    """In single precision, as in CatBoost, whose borders lie one rounding error below whole numbers."""
    kind, target = stored["ctr_type"], stored["target_border_idx"]
    if kind == "Borders":
        hits, total = counts[:, target + 1 :].sum(axis=1), counts.sum(axis=1)
    elif kind == "Buckets":
        hits, total = counts[:, target], counts.sum(axis=1)
    elif kind in ("Counter", "FeatureFreq"):
        hits, total = counts[:, 0], np.array(table["counter_denominator"])
    else:  # a mean of the target, stored as its sum and its count
        hits, total = counts.T
    prior, weight, shift, scale = (
        np.float32(stored[name]) for name in ("prior_numerator", "prior_denomerator", "shift", "scale")
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(
            ((hits.astype(np.float32) + prior) / (total.astype(np.float32) + weight) + shift) * scale
        )


def as_json(model: Any, pool: Any = None) -> Any:
    """Without the leaves, which are most of it. CatBoost gives their values as an array."""
    with TemporaryDirectory() as folder:
        model.save_model(str(path := Path(folder, "model.json")), format="json", pool=pool)
        return json.loads(re.sub(rb'"leaf_(?:values|weights)":\s*\[[^]]*\],', b"", path.read_bytes()))


def level_hashes(model: Any, known: dict[str, int], frame: pd.DataFrame, coded: list[int]) -> Floats:
    """CatBoost knows a level by a hash of its text, and tells those of a pool when the model is saved."""
    from catboost import Pool

    columns, with_new = [], set()
    for _, cells in frame.take(coded, axis=1).items():
        codes, levels = pd.factorize(cells, use_na_sentinel=False)
        columns.append((codes, texts := list(map(_text, levels.tolist()))))
        if new := [code for code, text in enumerate(texts) if text not in known]:
            with_new.update(np.unique(codes, return_index=True)[1][new].tolist())
    if with_new:
        stored = as_json(model, Pool(frame.take(list(with_new)), cat_features=coded, thread_count=1))
        known.update({own["value"]: own["hash"] for own in stored["features_info"]["cat_features_hash"]})
    hashes = [np.array([known[text] for text in texts], np.int64)[codes] for codes, texts in columns]
    return np.column_stack(hashes).astype(np.int32).astype(float)


def _text(level: Any) -> str:
    if isinstance(level, bytes):
        return level.decode()
    return str(int(level) if isinstance(level, Integral | np.bool_) else level)
