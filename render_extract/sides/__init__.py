"""Two deployments of one site: each page beside the other side's, and what that adds up to."""
