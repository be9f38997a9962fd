"""From HTML to items and tags: one reader for each syntax, used for both views."""
