import numpy as np

from pdwidget.common import cache
from pdwidget.common.cache import Cache, briefly, cached, cached_together, caching
from pdwidget.common.parallel import on_threads


def test_only_new_keys_are_computed_on_any_thread():
    asked = []

    def squares(keys):
        return cached_together(keys, lambda new: [asked.append(keys[at]) or keys[at] ** 2 for at in new])

    with caching(Cache()):
        assert squares([1, 2]) == [1, 4]
        assert list(on_threads(squares, [[2, 3], [1]], 2)) == [[4, 9], [1]]
    assert asked == [1, 2, 3]


def test_it_keeps_to_its_budget_and_drops_what_was_used_longest_ago(monkeypatch):
    monkeypatch.setattr(cache, "BUDGET_BYTES", 1_000_000)
    with caching(own := Cache()):
        first, second = (cached(key, lambda: np.zeros(10_000)) for key in ("first", "second"))
        for key in range(50):
            cached(key, lambda: np.zeros(10_000))
            assert cached("first", list) is first
        assert cached("second", list) is not second
        assert len(cached("too large", lambda: np.zeros(200_000))) == 200_000
    assert 800_000 < own.nbytes <= 1_000_000


def test_a_brief_task_leaves_only_its_small_entries():
    with caching(Cache()):
        with briefly():
            small, large = (cached(size, lambda size=size: np.zeros(size)) for size in (10, 100_000))
            assert cached(100_000, list) is large
        assert cached(10, list) is small
        assert cached(100_000, list) == []
