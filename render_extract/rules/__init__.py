"""Rules: pure functions from a page to findings."""
