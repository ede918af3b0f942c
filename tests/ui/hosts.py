"""Starts the browsers, and the servers that they visit. They read none of the user's settings."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
PATIENCE = 120  # seconds; only a failure waits this long
# Older packages, which `make overlays` installs. Each folder gets a kernel that imports from it first.
OVERLAYS = Path(os.environ.get("PDWIDGET_OVERLAYS", Path(sys.prefix) / "overlays"))

QUIET = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/docmanager-extension/plugin": {"autosave": False},
    "@jupyter-widgets/jupyterlab-manager/plugin": {"saveState": True},
}


@contextmanager
def chromium():
    path = os.environ.get("PDWIDGET_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    expect.set_options(timeout=PATIENCE * 1000)
    offline = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as driver, driver.chromium.launch(executable_path=path, args=offline) as browser:
        yield browser


@contextmanager
def firefox(folder):
    """Through Marionette, since Playwright drives only builds of its own. Downloads go to `folder`."""
    from marionette_driver.marionette import Marionette

    path = os.environ.get("PDWIDGET_FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
    assert path, "Install Firefox, or set PDWIDGET_FIREFOX to its path."
    prefs = {"browser.download.folderList": 2, "browser.download.dir": str(folder), "network.proxy.type": 0}
    options = {"headless": True, "prefs": prefs, "gecko_log": str(folder / "firefox.log")}
    browser = Marionette(bin=path, app="fxdesktop", port=_free_port(), startup_timeout=PATIENCE, **options)
    try:
        browser.start_session()
        browser.set_window_rect(width=1200, height=1400)
        browser.timeout.implicit = browser.timeout.script = PATIENCE
        yield browser
    finally:
        browser.cleanup()


def offline_page(browser, width=1200, height=1400, **options):
    """`page.refused` lists the remote addresses that it asked for, and `page.errors` what it threw."""
    context = browser.new_context(viewport={"width": width, "height": height}, **options)
    context.set_default_timeout(PATIENCE * 1000)
    context.grant_permissions(["clipboard-read", "clipboard-write"])
    page = context.new_page()
    page.refused, page.errors = [], []

    def note(request):
        if request.url.startswith("http") and urlsplit(request.url).hostname != "127.0.0.1":
            page.refused.append(request.url)

    page.on("request", note)
    page.on("pageerror", lambda error: page.errors.append(error.stack or error.message))
    return page


@dataclass(frozen=True)
class Server:
    url: str
    token: str
    folder: Path


def environment(folder):
    homes = {
        name: str(folder / "home" / name.lower())
        for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR", "XDG_CONFIG_HOME")
    }
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return os.environ | homes | {"PYTHONPATH": str(ROOT), "PATH": path}


@contextmanager
def jupyter(folder):
    """One server for JupyterLab, at /lab, and Notebook 7, at /notebooks."""
    settings = folder / "home" / "settings"
    for name, values in QUIET.items():
        (settings / name).parent.mkdir(parents=True, exist_ok=True)
        (settings / f"{name}.jupyterlab-settings").write_text(json.dumps(values))
    for overlay in OVERLAYS.glob("*/"):
        spec = {"argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]}
        spec |= {"display_name": overlay.name, "language": "python"}
        spec |= {"env": {"PYTHONPATH": f"{overlay}{os.pathsep}{ROOT}"}}
        place = Path(environment(folder)["JUPYTER_DATA_DIR"], "kernels", overlay.name)
        place.mkdir(parents=True)
        (place / "kernel.json").write_text(json.dumps(spec))
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port={port}", "--port-retries=0"]
    options += ["--IdentityProvider.token={token}", "--LabApp.extension_manager=readonly"]
    options += ["--LanguageServerManager.autodetect=False"]
    for app in ("LabApp", "JupyterNotebookApp"):
        options += [f"--{app}.expose_app_in_browser=True", f"--{app}.user_settings_dir={settings}"]
    with _serving(folder, ["jupyterlab", *options]) as server:
        yield server


@contextmanager
def marimo(folder, notebook):
    options = ["--headless", "--host=127.0.0.1", "--port={port}", "--token-password={token}"]
    with _serving(folder, ["marimo", "run", notebook, *options]) as server:
        yield server


@contextmanager
def voila(folder, notebook):
    options = ["--no-browser", "--Voila.ip=127.0.0.1", "--port={port}", "--token={token}"]
    with _serving(folder, ["voila", notebook, *options]) as server:
        yield server


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


@contextmanager
def _serving(folder, arguments):
    port, token, log = _free_port(), secrets.token_hex(12), folder / "server.log"
    command = [sys.executable, "-m", *(argument.format(port=port, token=token) for argument in arguments)]
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=folder, env=environment(folder), stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + PATIENCE
        while not _listens(port):
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield Server(f"http://127.0.0.1:{port}", token, folder)
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
