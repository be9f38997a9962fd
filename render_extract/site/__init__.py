"""Many pages: finding them, pacing the visits, and keeping the results."""
