"""Whether the rows that a surrogate is fitted on are new to its black box."""

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats

NEGLIGIBLE_SHARE = 0.01


def are_held_out(rows: Floats, training: Floats) -> bool:
    """
    Both hold the features and y, as numbers. New rows can equal training rows by chance, but only about as
    often as the training rows equal each other. Where every row has a match, nothing can be told.
    """
    with np.errstate(over="ignore"):  # one table may have been narrowed to float32
        own, other = (
            pd.util.hash_pandas_object(pd.DataFrame(numbers.astype(np.float32)), index=False)
            for numbers in (rows, training)
        )
    matched, chance = own.isin(other).mean(), other.duplicated(keep=False).mean()
    error = np.sqrt(chance * (1 - chance) * (1 / len(own) + 2 / len(other)))
    return bool(matched < min(1, chance + 3 * error + NEGLIGIBLE_SHARE))
