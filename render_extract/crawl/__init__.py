"""Finding a site's pages and working through them, into a store."""
