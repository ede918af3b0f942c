"""The browser's side of the conversation, played in Python."""

import json
import threading
import time

import numpy as np

PATIENCE = 120


def until(holds):
    deadline = time.monotonic() + PATIENCE
    while not (found := holds()):
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.005)
    return found


def own_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("pdwidget")]


class Peer:
    """Reads what a widget has sent, and sends what a user's gestures would."""

    def __init__(self, widget):
        self.widget, self.number = widget, 0
        self.sent, self.received, self.files = [], {}, {}
        widget.send = self.hear
        self.tell("poll", since=0)

    def hear(self, message, buffers=()):
        self.sent.append(message)
        if "frame" in message:
            self.received["frame"] = message["frame"]
        if message["type"] == "update" and buffers:
            text = message.get("picture") or self.received["picture"]["json"]
            self.received["picture"] = {"json": text, "buffer": buffers[0]}
        if message["type"] == "file":
            self.files[message["ticket"]] = message, buffers

    def order(self, ending, **options):
        """Clicks a format in the Export menu, and returns the ticket."""
        ticket, defaults = str(self.number), {"theme": "notebook", "width": None, "resolution": 300}
        self.tell("export", ticket=ticket, ending=ending, **defaults | options)
        return ticket

    def fetch(self, ticket):
        """The kernel's reply, and its buffers."""
        return until(lambda: self.tell("fetch", ticket=ticket).files.get(ticket))

    def tell(self, type, **message):
        self.number += 1
        self.widget._handle_custom_msg({"type": type, "number": self.number, **message}, [])
        return self

    def move(self, label, value, dragging=False):
        """A menu's choice is given by its text."""
        if (control := self.controls[label])["kind"] == "select":
            value = [option["text"] for option in control["options"]].index(value)
        return self.tell("control", id=control["id"], value=value, dragging=dragging)

    @property
    def latest(self):
        """The last frame, whether or not work goes on."""
        return self.received.get("frame", {})

    @property
    def latest_picture(self):
        return decoded(self.received.get("picture"))

    @property
    def frame(self):
        until(lambda: not self.widget._worker.status.busy)
        self.widget._connection.flush()
        return self.latest

    @property
    def controls(self):
        return {control["label"]: control for control in self.frame["controls"]}

    @property
    def picture(self):
        assert not self.frame["busy"]
        return self.latest_picture

    @property
    def panels(self):
        return self.picture["grid"]["panels"]

    @property
    def legend(self):
        return [entry["label"] for entry in self.picture["grid"]["legend"]]


def decoded(picture):
    def array(place):
        if "dtype" not in place:
            return place
        if place["dtype"] == "text":
            return picture["buffer"][place["offset"] :].decode()
        return np.frombuffer(picture["buffer"], place["dtype"], place["length"], place["offset"])

    return json.loads(picture["json"], object_hook=array) if picture else None
