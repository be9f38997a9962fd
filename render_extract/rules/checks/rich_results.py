"""Rules on Google's rich results. What each asks for is in `features/features.toml`."""

from collections.abc import Iterable

from render_extract.rules.catalog import Issue
from render_extract.rules.scopes import Reading, view_rule


@view_rule("missing-required-property", "missing-recommended-properties", "retired-feature")
def features(reading: Reading) -> Iterable[Issue]:
    """What the view's main items lack for the features that apply to them."""
    return reading.assessment.issues
