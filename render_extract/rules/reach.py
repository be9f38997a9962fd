"""Who sees what: which readers get each kind of markup on a page."""

from render_extract.extract.model.vocabulary import lineage
from render_extract.extract.result import Finding, PageResult, Reach, Seen
from render_extract.extract.view import View

from .rendering import says_noindex

_PREVIEWS = {"Open Graph": "og:", "X card": "twitter:"}


def _types(view: View | None, only_valid: bool = False) -> dict[str, None]:
    if view is None:
        return {}
    broken = {block.index for block in view.blocks if only_valid and block.may_be_rejected}
    items = (item for item in view.items if not (only_valid and item.vocabulary == "none"))
    return dict.fromkeys(item.type for item in items if item.type and item.block not in broken)


def reach(page: PageResult, findings: list[Finding]) -> list[Reach]:
    raw, rendered = _types(page.raw), _types(page.rendered)
    valid_raw, valid_rendered = _types(page.raw, True), _types(page.rendered, True)
    subjects = {(finding.rule, finding.subject) for finding in findings}
    changed = {change.type for change in page.changes if change.kind != "duplicated"}
    sold = {
        node.item.type for view in (page.raw, page.rendered) if view and view.products for node in view.find("Product")
    }
    head = page.rendered.head if page.rendered else None
    noindex = any(rule == "noindex" for rule, _ in subjects) or bool(head and says_noindex(head.robots, head.googlebot))
    rows = []
    for kind in raw | rendered:
        served: Seen = (
            "no" if kind not in raw else "unknown" if kind not in valid_raw else "differs" if kind in changed else "yes"
        )
        denied = ("script-denied-to-googlebot", kind) in subjects
        google: Seen = "yes" if kind in valid_rendered else "unknown"
        if denied or ("past-googlebot-limit", kind) in subjects or noindex:
            google = "unknown" if denied and kind in raw else "no"
        rows.append(Reach(kind, google, served if kind in sold or "Product" in lineage(kind) else None, served, None))
    for name, prefix in _PREVIEWS.items():
        in_raw, in_rendered = (
            any(key.startswith(prefix) for key in view.meta) if view else False for view in (page.raw, page.rendered)
        )
        if in_raw or in_rendered:
            differs = any(change.syntax == "meta" and change.subject.startswith(prefix) for change in page.changes)
            served = "no" if not in_raw else "differs" if differs else "yes"
            rows.append(Reach(name, None, None, served, served))
    return rows
