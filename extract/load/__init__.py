"""Whether what was loaded is the whole, real page, so that an answer may be given."""
