"""One visit to one page: loading it, waiting for it and reading it. `page/` has the scripts that run in it."""
