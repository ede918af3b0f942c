import gc
import weakref
from contextlib import suppress

import pytest

from pdwidget.common.lazy import collector_paused


class Cycle:
    def __init__(self):
        self.own = self


@pytest.mark.parametrize("is_enabled", [True, False])
def test_a_pause_leaves_the_collector_as_it_was_even_after_an_error(is_enabled):
    frozen = gc.get_freeze_count()
    (gc.enable if is_enabled else gc.disable)()
    try:
        with suppress(ImportError), collector_paused():
            garbage, was_enabled = weakref.ref(Cycle()), gc.isenabled()
            raise ImportError
        assert (was_enabled, gc.isenabled(), gc.get_freeze_count()) == (False, is_enabled, frozen)
    finally:
        gc.enable()
    gc.collect()
    assert garbage() is None


def test_what_the_user_has_frozen_stays_frozen():
    gc.freeze()
    try:
        with collector_paused():
            pass
        assert gc.get_freeze_count()
    finally:
        gc.unfreeze()
