"""Starts Chromium, and the servers that it visits. They read none of the user's settings."""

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
def _serving(folder, arguments):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    token, log = secrets.token_hex(12), folder / "server.log"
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
