"""Shows what JavaScript does to a page's structured data, and which script did it."""

from .api import audit, audit_async, audit_capture, audit_many, audit_many_async, compare_html, read_html
from .errors import UsageError
from .extract.model.capture import Capture
from .extract.model.change import Change, Source
from .extract.model.items import Item
from .extract.model.limits import LimitError
from .extract.model.nodes import Node
from .extract.records.products import Product
from .extract.result import Finding, PageResult
from .extract.view import View
from .renderer.options import Options, SetupError
from .renderer.secrets import Secrets
from .version import VERSION as __version__

__all__ = [
    "Capture",
    "Change",
    "Finding",
    "Item",
    "LimitError",
    "Node",
    "Options",
    "PageResult",
    "Product",
    "Secrets",
    "SetupError",
    "Source",
    "UsageError",
    "View",
    "__version__",
    "audit",
    "audit_async",
    "audit_capture",
    "audit_many",
    "audit_many_async",
    "compare_html",
    "read_html",
]
