"""The core: from a Capture to two Views and their Changes. No network and no browser."""
