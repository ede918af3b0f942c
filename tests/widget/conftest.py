import pytest

from pdwidget import PDWidget
from tests.widget.peer import Peer, own_threads, until


@pytest.fixture
def opened():
    """Makes a widget and its peer. Afterwards, no thread of theirs may be left."""
    widgets = []

    def make(*arguments, **keywords):
        widgets.append(PDWidget(*arguments, **keywords))
        return widgets[-1], Peer(widgets[-1])

    yield make
    for widget in widgets:
        widget.close()
    until(lambda: not own_threads())
