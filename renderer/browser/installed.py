"""The browsers on this machine, best first. The set-up script uses this too, so it needs only Python."""

import os
import shutil

_COMMANDS = (
    *("chromium-headless-shell", "chrome-headless-shell", "chromium", "chromium-browser"),
    *("google-chrome", "google-chrome-stable", "microsoft-edge", "microsoft-edge-stable"),
    *(f"/Applications/{app}.app/Contents/MacOS/{app}" for app in ("Chromium", "Google Chrome", "Microsoft Edge")),
    *(
        rf"{os.environ[folder]}\{program}"
        for folder in ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")
        for program in (r"Google\Chrome\Application\chrome.exe", r"Microsoft\Edge\Application\msedge.exe")
        if folder in os.environ
    ),
)


def installed_browsers() -> list[str]:
    """The path of each that is there."""
    return list(filter(None, map(shutil.which, _COMMANDS)))
