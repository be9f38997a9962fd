"""Requests: the browser's, which the router decides on, and those made with no browser."""
