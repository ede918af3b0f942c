"""The `Explainer`: the public calls, each handed to the module that assembles its result."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from os import PathLike
from threading import Lock
from typing import Any

import pandas as pd

from pdwidget.common import limits
from pdwidget.common.progress import warnings_to
from pdwidget.data.cases import new_rows
from pdwidget.explainer import pairs, rankings, simplify
from pdwidget.explainer.axes import by_feature, panel_grid
from pdwidget.explainer.capabilities import Capabilities, capabilities_of, check_names, check_with_models
from pdwidget.explainer.contrasts import REFITS, contrasts
from pdwidget.explainer.curves import curves
from pdwidget.explainer.keywords import takes_keywords
from pdwidget.explainer.options import ExplainerArguments, Options
from pdwidget.explainer.over_time import over_time
from pdwidget.explainer.queries import resolved
from pdwidget.explainer.settings import CurvesArguments, Settings, as_list
from pdwidget.explainer.state import ExplainerState
from pdwidget.explainer.what_if import what_if
from pdwidget.results.contrasts import Contrasts
from pdwidget.results.curves import Curves
from pdwidget.results.diagnostics import BINS, Diagnostics
from pdwidget.results.importance import Importance
from pdwidget.results.merge import LevelMerge
from pdwidget.results.pairs import Interactions, Surface
from pdwidget.results.surrogate import Surrogate
from pdwidget.results.time_curves import TimeCurves
from pdwidget.results.what_if import WhatIf

# With these at their defaults, the check is not worth a wait for the model's first answers.
ABOUT_THE_MODEL = ("rank", "scale", "time", "target", "method", "bands", "ice")


class Explainer:
    """
    How each feature moves a fitted model's prediction.

    It computes only what is asked for, and remembers it. It never changes the model or the data.
    """

    @takes_keywords(ExplainerArguments)
    def __init__(self, model: Any, X: Any, y: Any = None, **options: Any) -> None:
        """
        Parameters
        ----------
        model
            A fitted estimator, pipeline or search; a function from rows to predictions; or a dict
            `{name: model}` to compare.
        X, y
            Rows as the model takes them. `y` is needed only for bands, some rankings and the surrogate.
        """
        self.options = Options.of(**options)
        self.state = ExplainerState(model, X, y, self.options)
        self.known_capabilities: Capabilities | None = None
        self._asking = Lock()

    def __repr__(self) -> str:
        state = self.state
        models = ", ".join(own.name or own.model.final.kind for own in state.models)
        return f"<Explainer of {models} on {len(state.table):,} rows and {len(state.positions):,} columns>"

    @takes_keywords(CurvesArguments)
    def curves(self, features: Any = None, **settings: Any) -> Curves:
        """
        One panel of curves per feature.

        Parameters
        ----------
        """
        return self.run(Settings.of(features=features, **settings))

    def ice(
        self,
        feature: Hashable,
        *,
        grid: Any = Settings.grid,
        scale: str = Settings.scale,
        time: float | None = None,
        target: Any = None,
    ) -> pd.DataFrame:
        """
        The prediction for each sampled row (with X's index) at each grid value.

        `grid` is a number of points, a list of values or `{feature: values}`. The rest is as in `curves`.
        """
        listed = pd.api.types.is_list_like(grid) and not isinstance(grid, Mapping)
        settings = Settings(grid={feature: grid} if listed else grid, scale=scale, time=time, target=target)
        with self.state.in_use() as state:
            has_grid = state.table.feature(feature) in by_feature(state, settings.grid, "grid")
            points = panel_grid(state, state.feature(feature, has_grid=has_grid), settings).grid
            if (cells := len(points) * len(state.rows)) > limits.ICE_TABLE_CELLS:
                raise ValueError(
                    f"This table would have {cells:,} cells, and the limit is {limits.ICE_TABLE_CELLS:,}. "
                    "Lower sample or grid."
                )
            model = state.only_model("An ICE table")
            query, _ = resolved(state, settings, single="an ICE table")
            state.require_curve(points.feature, query, "feature")
            (cube,) = model.predictor.ice(state.rows, [points.sweep], query)
            columns = pd.Index(points.names, name=points.feature.name, tupleize_cols=False)
            return pd.DataFrame(cube[:, :, 0], state.table.index[state.rows.positions], columns, copy=False)

    def contrasts(
        self,
        features: Any = None,
        *,
        values: Mapping[Any, Any] | None = None,
        contrast: str = "difference",
        scale: str = Settings.scale,
        time: float | Iterable[float] | None = None,
        target: Any = None,
        at: Mapping[Any, Any] | Hashable | None = None,
        by: Hashable | None = None,
        bands: str | bool | None = True,
        simultaneous: bool = False,
        refits: int = REFITS,
        level: float = Settings.level,
    ) -> Contrasts:
        """
        How the mean prediction changes when every row is set to one value of a feature, and then to another.

        Parameters
        ----------
        features
            One name or a list. `None` is every feature.
        values
            `{feature: [reference, others...]}`. By default each level is compared with the first, and a
            number's upper quartile with its lower. One level alone is the reference for all the others.
        contrast
            "difference", "ratio", "odds_ratio" or "slope". A ratio on `scale="hazard"` is a hazard ratio.
        time
            The horizon of a survival scale, or a list of them.
        at
            `{column: [values]}`, or a column: the contrasts with that column set to each value in every row.
            More rows compare each value with the first.
        by
            A column whose groups each get the contrasts. More rows compare each group with the first.
        bands
            The kind of confidence interval, as in `curves`. `False` gives estimates alone.
        simultaneous
            Whether the intervals of a contrast hold at all its horizons at once.
        scale, target, refits, level
            As in `curves`.
        """
        intervals: dict[str, Any] = {"bands": bands, "simultaneous": simultaneous, "refits": refits}
        settings = Settings(
            features=features, scale=scale, target=target, at=at, by=by, level=level, **intervals
        )
        with self.state.in_use():
            return contrasts(self.state, settings, contrast, values, as_list(time))

    def over_time(
        self,
        feature: Hashable,
        *,
        values: Any = None,
        time: float | Iterable[float] | None = None,
        scale: str = Settings.scale,
        target: Any = None,
        by: Hashable | None = None,
        center: bool | Mapping[Any, Any] = False,
        contrast: str = Settings.contrast,
        bands: str | bool | None = None,
        simultaneous: bool = False,
        refits: int = Settings.refits,
        level: float = Settings.level,
    ) -> TimeCurves:
        """
        Adjusted curves over time: the mean with every row set to each of a few values of a feature.

        Parameters
        ----------
        feature, values
            A column, and a list of its values. `None` is its commonest levels, or five quantiles.
        time
            Where the curves end, or a list of exactly their times. `None` is the model's last time.
        scale
            "surv", "risk", "incidence", "rmst" or "cumhaz".
        center, contrast
            `True` draws each curve's "difference" from that of the first value, and `{feature: value}`
            from that value's. "ratio" implies `center`.
        simultaneous
            Whether a band holds at all its times at once.
        target, by, bands, refits, level
            As in `curves`.
        """
        band: dict[str, Any] = {
            "bands": bands,
            "simultaneous": simultaneous,
            "refits": refits,
            "level": level,
        }
        settings = Settings(scale=scale, target=target, by=by, center=center, contrast=contrast, **band)
        with self.state.in_use():
            return over_time(self.state, feature, settings, values, time)

    def diagnostics(
        self,
        features: Any = None,
        *,
        nvars: int = Settings.nvars,
        rank: str = Settings.rank,
        order: str = "importance",
        bins: int = BINS,
        scale: str = Settings.scale,
        time: float | None = None,
        target: Any = None,
        by: Hashable | None = None,
        level: float = Settings.level,
    ) -> Diagnostics:
        """
        The observed outcome, the mean prediction for the same rows and partial dependence, in bins.

        Parameters
        ----------
        features
            One name or a list, even of columns that the model leaves out. `None` is the top `nvars`.
        order
            "importance" takes the features by `rank`. "misfit" puts first those along which the observed
            and predicted means differ most beyond chance.
        bins
            The most bins of a numeric feature. Each level is a bin.
        nvars, rank, scale, time, target, by, level
            As in `curves`.
        """
        from pdwidget.explainer.diagnostics import diagnostics  # numba and SciPy are slow to import

        asked: dict[str, Any] = {"scale": scale, "time": time, "target": target, "by": by, "level": level}
        settings = Settings(features=features, nvars=nvars, rank=rank, **asked)
        with self.state.in_use():
            return diagnostics(self.state, settings, bins, order)

    def what_if(
        self,
        rows: Any,
        features: Any = None,
        *,
        nvars: int = Settings.nvars,
        scale: str = Settings.scale,
        time: float | None = None,
        target: Any = None,
        grid: Any = Settings.grid,
    ) -> WhatIf:
        """
        The curves of one row or a few, with their own values marked, over the mean curve.

        Parameters
        ----------
        rows
            A table, or one row as a dict, a Series or a flat array. They need not be in X.
        features
            One name or a list. `None` is the `nvars` that can move these rows' predictions most.
        nvars, scale, time, target, grid
            As in `curves`.
        """
        settings = Settings(features=features, nvars=nvars, scale=scale, time=time, target=target, grid=grid)
        with self.state.in_use() as state:
            _ = state.features  # first, since it says what to do with an X of one row
            return what_if(state, new_rows(state.table, rows, "rows"), settings)

    def importance(self, method: str = Settings.rank) -> Importance:
        """The features, best first, by "effect", "impurity", "permutation" or "varpro"."""
        with self.state.in_use():
            return rankings.importance(self.state, method)

    def surface(
        self,
        a: Hashable,
        b: Hashable,
        *,
        grid: Any = pairs.SURFACE_POINTS,
        scale: str = Settings.scale,
        time: float | None = None,
        target: Any = None,
    ) -> Surface:
        """Partial dependence on two features at once. The keywords are as in `curves`."""
        with self.state.in_use():
            return pairs.surface(self.state, a, b, Settings(grid=grid, scale=scale, time=time, target=target))

    def interactions(
        self,
        nvars: int = Settings.nvars,
        *,
        rank: str = Settings.rank,
        scale: str = Settings.scale,
        time: float | None = None,
        target: Any = None,
    ) -> Interactions:
        """Every pair of the top `nvars` features, strongest first. The keywords are as in `curves`."""
        with self.state.in_use():
            return pairs.interactions(
                self.state, Settings(nvars=nvars, rank=rank, scale=scale, time=time, target=target)
            )

    def merge_levels(
        self,
        feature: Hashable,
        *,
        penalty: float = simplify.PENALTY,
        method: str = simplify.MERGE_METHOD,
        time: float | None = None,
        target: Any = None,
    ) -> LevelMerge:
        """
        Group the levels of a categorical feature that the model treats alike.

        Parameters
        ----------
        feature
            A column of levels.
        penalty
            The price of one more group in the GIC. 2 is AIC, and more merges more.
        method
            "fast-adaptive", "adaptive", "fast-fixed" or "fixed".
        time, target
            As in `curves`. A classifier is merged on the log-odds of `target`.
        """
        with self.state.in_use():
            return simplify.merge_levels(
                self.state, feature, penalty=penalty, method=method, time=time, target=target
            )

    def surrogate(
        self,
        features: Any = None,
        *,
        linear: Any = (),
        monotonic: str | Mapping[Hashable, str | None] | None = None,
        penalty: float = simplify.PENALTY,
        target: Any = None,
    ) -> Surrogate:
        """
        A Gaussian, binomial or Cox model of y, on splines through the model's curves and on merged levels.

        Parameters
        ----------
        features
            One name or a list. `None` takes the top six by effect.
            Those in `linear` and `monotonic` are added.
        linear
            The features that enter as they are.
        monotonic
            "up", "down" or "auto" for every spline, or a dict of these by feature.
        penalty
            As in `merge_levels`.
        target
            The class to model against the others, or one output of several.
        """
        # SciPy's splines and optimisers are slow to import, and nothing else needs them.
        from pdwidget.explainer.surrogate import surrogate

        with self.state.in_use():
            return surrogate(
                self.state, features, linear=linear, monotonic=monotonic, penalty=penalty, target=target
            )

    def report(
        self, path: str | PathLike[str], features: Any = None, *, title: str | None = None, **settings: Any
    ) -> None:
        """
        Write one offline HTML file, with the ranking, curves, diagnostics and interactions.

        Parameters
        ----------
        path
            Ends in .html.
        features
            One name or a list. `None` takes every feature, up to the top 100, or the top `nvars`.
        title
            The heading of the page.
        settings
            Those of `curves`, which the report opens with. `time` may be a list of the horizons to offer.
            The file holds bands only with `bands`, and lines of single rows only with `ice=True`.
        """
        # The one import that runs upwards: a report is made of the widget's views.
        from pdwidget.widget import report

        report.write(path, self, title, settings | {"features": features})

    # For the widget

    def run(self, settings: Settings, on_partial: Callable[[Curves], None] | None = None) -> Curves:
        """`on_partial` gets the result so far while more panels, or their bands, are slow to come."""
        with self.state.in_use():
            return curves(self.state, settings, on_partial)

    @property
    def capabilities(self) -> Capabilities:
        # A lock of its own, so that whoever asks never waits behind a long computation.
        with self._asking:
            if self.known_capabilities is None:
                with self.state.in_use():
                    self.known_capabilities = capabilities_of(self.state)
            return self.known_capabilities

    def check(self, settings: Settings, drawn: Mapping[str, Iterable[Any]]) -> None:
        """Whether settings suit the model and the data. It computes no curve, and waits behind none."""
        check_names(self.state, settings, drawn)
        defaults = Settings.defaults()
        is_plain = all(getattr(settings, name) is defaults[name] for name in ABOUT_THE_MODEL)
        if self.known_capabilities or not is_plain:
            with warnings_to(lambda message: None):  # the computation gives them
                check_with_models(self.state, settings, self.capabilities)

    def rows(self, positions: Sequence[int]) -> Any:
        """Rows of X as it was given, in its own kind of table."""
        return self.state.table.take(list(positions))
