"""A notebook that is open in JupyterLab or Notebook 7."""

import ast
import json
from textwrap import dedent

import nbformat
import pandas as pd
from playwright.sync_api import expect

from tests.ui.screen import Screen

IMPORTS = """
import numpy as np
from pdwidget import Curves, Explainer, PDWidget
from tests.widget import models
"""
PANEL = "jupyterapp.shell.currentWidget"

EXECUTE = f"""async ([code, user_expressions]) => {{
    const request = {PANEL}.sessionContext.session.kernel.requestExecute({{code, user_expressions}});
    return (await request.done).content;
}}"""

RUN_CELL = f"""async ([at, source]) => {{
    const {{content}} = {PANEL}, cells = content.model.sharedModel;
    if (at >= cells.cells.length) cells.addCell({{cell_type: "code", metadata: {{trusted: true}}}});
    cells.cells[at].setSource(source);
    content.activeCellIndex = at;
    await jupyterapp.commands.execute("notebook:run-cell");
    return cells.cells[at].outputs.filter(output => output.output_type == "error" || output.name == "stderr");
}}"""


def write(path, *cells, kernel="python3"):
    cells = [nbformat.v4.new_code_cell(dedent(source).strip()) for source in cells]
    spec = {"name": kernel, "display_name": kernel, "language": "python"}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": spec}), path)


def previews(saved):
    outputs = [output.get("data", {}) for cell in saved.cells for output in cell.outputs]
    return [data for data in outputs if "pdw-preview" in data.get("text/html", "")]


class Notebook:
    def __init__(self, page, server, name, app="lab", kernel="python3"):
        self.page, self.server, self.path = page, server, server.folder / name
        if not self.path.exists():
            write(self.path, "", kernel=kernel)
        place = f"lab/workspaces/{self.path.stem}/tree" if app == "lab" else "notebooks"
        page.goto(f"{server.url}/{place}/{name}?token={server.token}")
        page.wait_for_function(f"window.jupyterapp && {PANEL}?.context?.isReady")
        page.evaluate("async () => { await jupyterapp.restored; jupyterapp.shell.collapseLeft(); }")
        page.locator("#jupyterlab-splash").wait_for(state="detached")

    def connected(self):
        kernel = f"window.jupyterapp && {PANEL}?.sessionContext?.session?.kernel"
        self.page.wait_for_function(f"({kernel})?.connectionStatus == 'connected'")
        self.page.evaluate(f"async () => {{ await ({kernel}).info; }}")
        return self

    def execute(self, code, **expressions):
        """Runs code in the kernel, outside any cell."""
        reply = self.page.evaluate(EXECUTE, [dedent(code), expressions])
        for part in (reply, *reply.get("user_expressions", {}).values()):
            assert part["status"] == "ok", "\n".join(part.get("traceback", [part["status"]]))
        return reply["user_expressions"]

    def value(self, expression):
        """What Python says, through JSON. Arrays and columns come as lists."""
        dumped = f"__import__('json').dumps(({expression}), default=lambda array: array.tolist())"
        return json.loads(ast.literal_eval(self.execute("", it=dumped)["it"]["data"]["text/plain"]))

    def table(self, expression):
        return pd.DataFrame(self.value(f"({expression}).to_dict('list')"))

    def curves(self, settings=""):
        """What an explainer of its own makes of the widget's `data`."""
        return self.table(f"Explainer(*data).curves({settings}).to_frame()")

    def run(self, source, cell=0):
        complaints = self.page.evaluate(RUN_CELL, [cell, dedent(source).strip()])
        assert not complaints, complaints

    def screen(self, cell=0):
        return Screen(self.page.locator(".jp-Notebook .jp-Cell").nth(cell).locator(".pdw"))

    def show(self, call, cell=0):
        """Runs `w = call` in a cell, and waits for its picture."""
        self.run(f"w = {call}\nw", cell)
        return self.screen(cell).ready()

    def explain(self, data, settings=""):
        """Shows a widget of `data`, an expression for the model, X and y."""
        self.execute(f"data = {data}")
        return self.show(f"PDWidget(*data, {settings})")

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, given]) => { await jupyterapp.commands.execute(name, given); }", [name, arguments]
        )

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.locator(f'body[data-jp-theme-name="JupyterLab {name}"]').wait_for(state="attached")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def save(self):
        self.page.evaluate(f"async () => {{ await {PANEL}.context.save(); }}")
        return nbformat.read(self.path, as_version=4)

    def saved_previews(self):
        """Saves once every widget says that its picture is ready, and gives the data of those outputs."""
        for note in self.page.locator(".pdw-saving").all():
            expect(note).to_be_empty()
        return previews(self.save())

    def clear(self):
        """Closes every widget, and leaves one empty cell."""
        self.execute("""
            import gc
            for w in [each for each in gc.get_objects() if issubclass(type(each), PDWidget)]:
                w.close()
        """)
        self.command("notebook:select-all")
        self.command("notebook:delete-cell")
        self.page.locator(".jp-Notebook .pdw").first.wait_for(state="detached")

    def shut_down(self):
        self.page.evaluate(f"async () => {{ await {PANEL}.sessionContext.shutdown(); }}")
