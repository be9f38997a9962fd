"""Shows what JavaScript does to a page's structured data, and which script did it."""

from .api import (
    audit,
    audit_async,
    audit_many,
    audit_many_async,
    audit_page,
    audit_page_async,
    compare_html,
    read_html,
)
from .config import load_policy
from .errors import SetupError, UsageError
from .extract.model.beside import Compared, FeedCheck, FeedEntry, OneSided, OtherVisitor
from .extract.model.capture import (
    Capture,
    Code,
    Device,
    FailedRequest,
    Hop,
    Outcome,
    Response,
    Settling,
    Snapshot,
    Step,
    Visitor,
)
from .extract.model.change import Change, Difference, Source
from .extract.model.items import Item
from .extract.model.limits import LimitError
from .extract.model.nodes import Node
from .extract.model.tree import Element, StateProduct, Visible
from .extract.records.offers import Offer
from .extract.records.others import Crumb, Record
from .extract.records.statements import Product
from .extract.result import Eligibility, Finding, PageResult, Reach, Severity, Verdict
from .extract.shown.article import Article
from .extract.shown.check import Check
from .extract.shown.kind import Kind
from .extract.syntaxes.extras import Extra
from .extract.syntaxes.jsonld import Block, Flaw
from .extract.syntaxes.meta import Head
from .extract.syntaxes.parked import Parked
from .extract.view import View
from .renderer.options import Options
from .renderer.secrets import Secrets
from .rules.baseline import Baseline
from .rules.losses import Entry, OwnCanonical
from .rules.policy import FailOn, Policy, Section
from .session.core import AsyncSession, Location, audit_capture
from .session.sync import Session
from .version import VERSION as __version__

__all__ = [
    "Article",
    "AsyncSession",
    "Baseline",
    "Block",
    "Capture",
    "Change",
    "Check",
    "Code",
    "Compared",
    "Crumb",
    "Device",
    "Difference",
    "Element",
    "Eligibility",
    "Entry",
    "Extra",
    "FailOn",
    "FailedRequest",
    "FeedCheck",
    "FeedEntry",
    "Finding",
    "Flaw",
    "Head",
    "Hop",
    "Item",
    "Kind",
    "LimitError",
    "Location",
    "Node",
    "Offer",
    "OneSided",
    "Options",
    "OtherVisitor",
    "Outcome",
    "OwnCanonical",
    "PageResult",
    "Parked",
    "Policy",
    "Product",
    "Reach",
    "Record",
    "Response",
    "Secrets",
    "Section",
    "Session",
    "Settling",
    "SetupError",
    "Severity",
    "Snapshot",
    "Source",
    "StateProduct",
    "Step",
    "UsageError",
    "Verdict",
    "View",
    "Visible",
    "Visitor",
    "__version__",
    "audit",
    "audit_async",
    "audit_capture",
    "audit_many",
    "audit_many_async",
    "audit_page",
    "audit_page_async",
    "compare_html",
    "load_policy",
    "read_html",
]
