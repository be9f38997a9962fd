"""Loads pages: the browser, the HTTP client, and the files of a folder."""
