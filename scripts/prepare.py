"""Makes the project's environment and gets a browser, on a machine that has only Python."""

import hashlib
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(PROGRAMS / "python")


def say(message: str) -> None:
    """Tell the user what is happening."""
    print(message, file=sys.stderr, flush=True)


def succeeds(*command: str) -> bool:
    """Run a command quietly, and say whether it worked."""
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    return subprocess.run(command, stdout=subprocess.DEVNULL, env=environment).returncode == 0


def apt_install(package: str) -> bool:
    """Install a Debian package, where there is apt and the right to use it."""
    if not shutil.which("apt-get"):
        return False
    sudo = ["sudo"] if os.geteuid() and shutil.which("sudo") else []
    if os.geteuid() and not sudo:
        return False
    say(f"Installing {package} with apt.")
    succeeds(*sudo, "apt-get", "update", "-qq")
    return succeeds(*sudo, "apt-get", "install", "-y", "-qq", "--no-install-recommends", package)


def make_environment(extra: str = "") -> None:
    """Install the project into .venv, unless that is done already."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("render-extract needs Python 3.11 or later.")
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = ENVIRONMENT / f"installed{extra}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    say("Installing render-extract into .venv.")
    venv = (sys.executable, "-m", "venv", str(ENVIRONMENT))
    # Debian keeps venv in a package of its own.
    made = shutil.which("pip", path=PROGRAMS) or succeeds(*venv) or (apt_install("python3-venv") and succeeds(*venv))
    if not (made and succeeds(PYTHON, "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}{extra}")):
        sys.exit("The environment could not be made.")
    stamp.write_text(wanted)


def get_browser() -> None:
    """Make sure that some Chromium is there."""
    installed = runpy.run_path(str(ROOT / "renderer" / "browser" / "installed.py"))["installed_browsers"]
    if os.environ.get("RENDER_EXTRACT_BROWSER") or installed() or apt_install("chromium-headless-shell"):
        return
    if not succeeds(PYTHON, "-m", "playwright", "install", "chromium"):
        sys.exit("No browser could be had. Install Chromium, Chrome or Edge, and try again.")
