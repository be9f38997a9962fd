"""A whole audit, from what was asked to its report. Every front end calls this."""
