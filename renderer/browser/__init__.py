"""Finding, starting and watching Chromium, and the tabs that pages are opened in."""
