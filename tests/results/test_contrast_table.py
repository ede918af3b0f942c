"""The formatted table, the forest plot and the caption of contrasts."""

import csv
import re
from html.parser import HTMLParser

import mistune
import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from sklearn.linear_model import LogisticRegression

from pdwidget import Explainer
from pdwidget.charts.forest import MOST_ROWS
from pdwidget.results import formatting
from pdwidget.results.files import FORMATS
from tests.charts import rendering
from tests.datasets import trial

ROWS = trial()
X = ROWS[["age", "dose"]].assign(arm=(ROWS.arm == "test").astype(int))
TEXTS = [
    "=SUM(A1)",
    "<b>x</b> & <script>y</script>",
    r"a|b \ *c* _d_ `e` [f](g) ~~h~~",
    r"50% #1 $5 to $6 {^} \input{i}",
    "[1, 2) -- www.example.org",
    "datum.x'\"",
    "年齢",
]


@pytest.fixture(scope="module")
def ex():
    labels = {"labels": {"arm": "Arm"}, "level_labels": {"arm": {0: "Control", 1: "Test"}}}
    return Explainer(LogisticRegression().fit(X, ROWS.died), X, ROWS.died, n_jobs=1, **labels)


@pytest.fixture(scope="module")
def awkward():
    rows = pd.DataFrame({text: np.arange(20.0) * (at + 1) % 11 for at, text in enumerate(TEXTS)})
    return Explainer(lambda rows: rows.sum(axis=1), rows, derived=False).contrasts(bands=False)


def minus(text):
    return text.replace("-", formatting.MINUS)


def cells(page):
    """The text of each cell of an HTML table, and the tags."""
    parser, found, tags = HTMLParser(), [], []
    parser.handle_starttag = lambda tag, _: (tags.append(tag), found.append(""))
    parser.handle_data = lambda text: found.__setitem__(-1, found[-1] + text)
    parser.feed(page)
    return [text.strip() for tag, text in zip(tags, found, strict=True) if tag == "td"], set(tags)


@pytest.mark.parametrize(
    ("row", "least", "is_ratio", "text"),
    [
        ([0.7312, 0.5701, 0.9378], 2, True, "0.73 (0.57 to 0.94)"),
        ([0.99961, 0.99941, 0.99982], 2, True, "0.99961 (0.99941 to 0.99982)"),
        ([3.2, 0.0004, np.inf], 2, True, "3.20 (0.0004 to ∞)"),
        ([-10.02, -17.63, -2.41], 1, False, "-10.0 (-17.6 to -2.4)"),
        ([12345.6, 10234.5, 14456.7], 0, False, "12,346 (10,234 to 14,457)"),
        ([2.5e-12, 1e-12, 4e-12], 0, False, "2.50e-12 (1.00e-12 to 4.00e-12)"),
        ([0.012345, np.nan, np.nan], 0, False, "0.0123"),
        ([0, 0, 0], 1, False, "0.0"),
        ([np.nan] * 3, 0, False, formatting.ABSENT),
    ],
)
def test_the_digits_suit_the_interval(row, least, is_ratio, text):
    assert formatting.estimates(np.array([row], float), None, least, is_ratio=is_ratio) == [minus(text)]


def test_p_values():
    found = [formatting.p_value(p) for p in (1e-9, 0.00123, 0.0496, 0.0504, 0.456, 0.999)]
    assert found == ["<0.001", "0.001", "0.0496", "0.050", "0.46", ">0.99"]


@pytest.mark.parametrize(
    ("kind", "heading", "factors"),
    [
        ("difference", "Difference, % points (90% CI)", [100, 100, 100]),
        ("odds_ratio", "Odds ratio (90% CI)", [1, 1, 1]),
        ("slope", "Slope or difference, % points (90% CI)", [1000, 100, 100]),
    ],
)
def test_the_table_and_the_plot_hold_the_numbers_of_the_frame(ex, kind, heading, factors):
    result = ex.contrasts(contrast=kind, refits=8, level=0.9)
    values = result.to_frame()[["estimate", "lower", "upper"]].to_numpy() * np.c_[factors]
    table = result.table(digits=3).to_frame()
    assert list(table) == ["Feature", "Comparison", heading, "p"]
    assert table[heading].tolist() == [minus("{:.3f} ({:.3f} to {:.3f})".format(*row)) for row in values]
    assert table.iloc[2, :2].tolist() == ["Arm", "Test vs Control"]
    assert (table.Comparison[0] == "per 10") == (kind == "slope")

    spec = result.to_vegalite()
    assert set(result.table().to_frame().to_numpy().ravel()) <= set(rendering.texts(spec))
    (points,) = rendering.drawn(spec, "symbol")
    _, bars, *_ = sorted(rendering.drawn(spec, "rule"), key=lambda own: "strokeDash" not in own[0])
    (null,) = next(own for own in rendering.drawn(spec, "rule") if "strokeDash" in own[0])
    places = np.array([[point["x"], bar["x"]] for point, bar in zip(points, bars, strict=True)]) - null["x"]
    drawn = np.log(values[:, :2]) if kind == "odds_ratio" else values[:, :2]
    assert places / places[0, 0] == pytest.approx(drawn / drawn[0, 0])


def test_the_caption_states_the_contrast_the_references_and_the_interval(ex):
    caption = ex.contrasts(values={"dose": [2, 3]}, by="arm", contrast="ratio", refits=8).caption
    for words in [
        "Ratio of probability of class 1, for age and dose",
        "age = 42.8 and dose = 2;",
        "upper quartile is compared with the lower for age;",
        "over 240 rows",
        "divide each group's ratio by that of the first group (Control)",
        "95% confidence intervals",
        "log scale",
        "8 bootstrap refits",
    ]:
        assert words in caption
    assert "on the logit scale;" in ex.contrasts(refits=8).caption
    assert "on the logit scale except between groups;" in ex.contrasts(by="arm", refits=8).caption
    assert "interval" not in ex.contrasts(bands=False).caption


def test_text_stays_text_in_html_and_markdown(awkward):
    table = awkward.table()
    from_markdown = mistune.create_markdown(escape=False, plugins=["table", "strikethrough", "url", "math"])
    for page in (table.to_html(), from_markdown(table.to_markdown())):
        found, tags = cells(page)
        assert found == table.to_frame().to_numpy().ravel().tolist()
        assert found[::3] == TEXTS
        assert tags <= {"table", "caption", "thead", "tbody", "tr", "th", "td", "p"}


def test_text_stays_text_in_latex(awkward):
    lines = awkward.table().to_latex().splitlines()[7:-3]
    firsts = [line.split(" & ")[0] for line in lines]
    assert firsts[3] == r"50\% \#1 \$5 to \$6 \{\textasciicircum{}\} \textbackslash{}input\{i\}"
    assert firsts[4] == "{[}1, 2) -{}- www.example.org"
    assert [len(re.findall(r"(?<!\\)&", line)) for line in lines] == [2] * len(TEXTS)


def test_text_stays_text_in_a_spreadsheet_and_in_the_plot(awkward, tmp_path):
    awkward.table().save(tmp_path / "table.csv")
    _, *rows = csv.reader((tmp_path / "table.csv").read_text("utf-8-sig").splitlines())
    assert [row[0] for row in rows] == [f"'{TEXTS[0]}", *TEXTS[1:]]
    assert set(TEXTS) <= set(rendering.texts(awkward.to_vegalite()))


def test_every_export(ex, tmp_path):
    result = ex.contrasts(by="arm", refits=8)
    for ending in FORMATS:
        result.save(tmp_path / f"plot{ending}", "170mm", 72, "manuscript")
    assert pd.read_csv(tmp_path / "plot.csv").estimate.tolist() == pytest.approx(
        result.to_frame().estimate.tolist()
    )
    assert "Test vs Control" in PdfReader(tmp_path / "plot.pdf").pages[0].extract_text()
    table = result.table()
    for ending, text in {"md": table.to_markdown(), "TEX": table.to_latex(), "html": table.to_html()}.items():
        table.save(tmp_path / f"table.{ending}")
        assert text in (tmp_path / f"table.{ending}").read_text("utf-8")
    assert [line.split()[0] for line in repr(table).splitlines()[:5]] == [
        "Feature",
        "age",
        "Test",
        "Test",
        "dose",
    ]
    with pytest.raises(ValueError, match=r"must end in one of '\.csv', '\.md'"):
        table.save(tmp_path / "table.docx")


def test_a_long_plot_says_that_it_is_cut_and_its_pages_hold_all_of_it(ex):
    result = ex.contrasts("age", values={"age": np.linspace(30, 80, MOST_ROWS + 11)}, bands=False)
    assert f"the first {MOST_ROWS} of {MOST_ROWS + 10} contrasts" in str(result.to_vegalite()["layer"])
    assert sum(len(page.datasets["forest"]) for page in result._pages()) == MOST_ROWS + 10


def test_long_labels_are_wrapped_and_no_text_overlaps():
    names = {0: "A university hospital in the north", 1: "A university hospital in the south"}
    ex = Explainer(lambda rows: rows.age * rows.arm, X, level_labels={"arm": names})
    spec = ex.contrasts("age", by="arm", bands=False).to_vegalite(width=400)
    assert f"{names[0]} {names[1]} {names[1]} vs {names[0]}" in " ".join(rendering.texts(spec))
    labels = pd.DataFrame(spec["datasets"]["labels"])
    assert labels.groupby("x").y.diff().min() > 11


def test_one_wild_interval_does_not_flatten_the_others(ex):
    result = ex.contrasts(contrast="ratio", refits=8)
    result.numbers["upper"][0] = np.inf
    result.numbers["lower"][0] = 1e-200
    arrows, other_arrows, points = rendering.drawn(result.to_vegalite(), "symbol")
    assert len(arrows) == len(other_arrows) == 1
    assert np.ptp([point["x"] for point in points]) > 20
