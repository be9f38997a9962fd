import os
import shlex
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings
from support import Site

from render_extract.renderer.browser.installed import installed_browsers

settings.register_profile(
    "quick", derandomize=True, max_examples=120, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def _any_browser():
    ask = "from playwright.sync_api import sync_playwright as s\nwith s() as p: print(p.chromium.executable_path)"
    found = os.environ.get("RENDER_EXTRACT_BROWSER") or next(iter(installed_browsers()), None)
    return found or subprocess.check_output([sys.executable, "-c", ask], text=True).strip()


@pytest.fixture(scope="session", autouse=True)
def browser(tmp_path_factory):
    """Every test's browser resolves no host but this machine."""
    wrapper = tmp_path_factory.mktemp("browser") / "browser"
    rules = "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.quote(_any_browser())} "$@" --host-resolver-rules="{rules}"\n')
    wrapper.chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        for name in [
            name for name in os.environ if name.startswith("RENDER_EXTRACT_") or name.lower().endswith("_proxy")
        ]:
            patch.delenv(name)
        patch.setenv("RENDER_EXTRACT_BROWSER", str(wrapper))
        yield wrapper


@pytest.fixture
def site():
    with Site() as served:
        yield served


@pytest.fixture
def other():
    """A second origin."""
    with Site() as served:
        yield served


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
