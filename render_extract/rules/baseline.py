"""A record of each page's markup and findings, against which later runs are judged."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from render_extract.errors import UsageError
from render_extract.extract.load.completeness import missing_requests
from render_extract.extract.model.masks import REDACTED, MaskedTexts, unmasked, without_masks
from render_extract.extract.model.nodes import Graph
from render_extract.extract.model.pages import key_of
from render_extract.extract.model.urls import site_of
from render_extract.extract.result import Finding, PageResult, SiteFinding
from render_extract.saving import locked, replacing
from render_extract.version import VERSION

from .catalog import PageName
from .features.assess import assess
from .losses import GUARDED_TAGS, Entry, OwnCanonical, faulty_rows, name_of
from .ruleset import RuleSet

BASELINE_VERSION = 1


@dataclass(frozen=True)
class Baseline:
    """Entries by `key_of` their pages' paths, with any secret masked.

    Release 0.2.0 wrote `[redacted]` there, and `redact` makes that of a path.
    """

    pages: dict[str, Entry] = field(default_factory=dict)
    redact: Callable[[str], str] = field(default=str, repr=False, compare=False)
    file: str | None = field(default=None, compare=False)

    @staticmethod
    def load(path: str | PathLike[str]) -> "Baseline":
        """Read a file that `--update-baseline` wrote. Raises UsageError where it cannot be read."""
        from pydantic import TypeAdapter

        try:
            saved = json.loads(Path(path).read_bytes())
            version = saved["baseline_version"]
            if version == BASELINE_VERSION:
                return Baseline(TypeAdapter(dict[str, Entry]).validate_python(saved["pages"]), file=str(path))
        except FileNotFoundError:
            raise UsageError(f"There is no baseline at {path}. Add --update-baseline to record one.") from None
        except OSError as error:
            raise UsageError(f"The baseline {path} cannot be read: {error.strerror}.") from None
        except (ValueError, KeyError, TypeError, RecursionError):
            raise UsageError(f"{path} is not a baseline, or it is damaged.") from None
        raise UsageError(f"{path} has format version {version}. Upgrade render-extract to read it.")

    def key_for(self, page: PageResult | PageName) -> str:
        """Where a page is recorded, or would be. A build may have been recorded without its base path."""
        route_key = self.recorded_as(key_of(page.route)) if page.route else None
        if page.route and route_key in self.pages:
            base_path = key_of(page.path.removesuffix(page.route))
            if self.pages[route_key].eligible is None or base_path not in self._folders:
                return route_key
        return self.recorded_as(key_of(page.path))

    def recorded_as(self, key: str) -> str:
        """How the file has this key, whatever the secrets were when it was written. As it is, where it has none."""
        if key in self.pages:
            return key
        redacted = self.redact(key) if self._has_redacted_keys else key
        return self._masked_keys.find(key) or (redacted if redacted in self.pages else key)

    def unmasked(self, key: str) -> str:
        """A key without those masks that the pages looked up so far have explained."""
        return unmasked(key, self._masked_keys.secrets)

    @cached_property
    def _masked_keys(self) -> MaskedTexts:
        return MaskedTexts(self.pages)

    @cached_property
    def _has_redacted_keys(self) -> bool:
        return any(REDACTED in key for key in self.pages)

    @cached_property
    def _folders(self) -> set[str]:
        """Each recorded path, and each that leads to one."""
        paths = (key.split("/") for key in self.pages)
        return {"/".join(parts[:length]) for parts in paths for length in range(2, len(parts) + 1)}

    def entry_of(self, page: PageResult | PageName) -> Entry | None:
        """What is recorded of this page."""
        return self.pages.get(self.key_for(page)) if self.pages else None

    def knows(self, page: PageResult | PageName, finding: Finding) -> bool:
        """Whether this page already had this finding."""
        entry = self.entry_of(page)
        return entry is not None and entry.knows(finding, page.feed if isinstance(page, PageResult) else ())

    def knows_as_empty(self, page: PageResult) -> bool:
        """Whether the page is recorded as having no markup."""
        entry = self.entry_of(page)
        return entry is not None and not entry.has_markup


def update_baseline(
    path: Path,
    pages: Iterable[PageResult],
    gone: Iterable[PageResult],
    of_site: Iterable[SiteFinding],
    mask: Callable[[str], str],
    rules: RuleSet,
) -> int:
    """Record the pages that were audited, and drop those that are gone, moved or closed. Gives the number recorded.

    Every other entry stays, as the file has it at this moment: another run may have updated it since this one began.
    `mask` hides the secrets in a text.
    """
    found_across: dict[str, list[Finding]] = defaultdict(list)
    for finding in of_site:
        found_across[finding.url or ""].append(finding)
    seen: dict[str, _Seen] = {}
    dropped = {key_of(page.path) for page in gone}
    for page in pages:
        if _is_no_page_any_more(page):
            dropped.add(key_of(page.path))
        elif page.outcome == "ok":
            findings = (each for each in page.findings + found_across[page.url] if not rules[each.rule].regression)
            _add_seen(seen, page, _entry(page, findings), mask)
    with locked(path):
        _rewrite(path, seen, dropped, mask)
    return len(seen)


def _add_seen(seen: dict[str, "_Seen"], page: PageResult, entry: Entry, mask: Callable[[str], str]) -> None:
    key = key_of(page.path)
    twin = seen[key].entry if key in seen else entry
    if _markup_of(twin) != _markup_of(entry):
        problem = f"No baseline was written: {page.url} differs from another page at {key}."
        if site_of(page.url) != site_of(seen[key].page.url):
            problem += " A baseline knows pages by path, so give each site its own. --include chooses a site's pages."
        raise UsageError(without_masks(mask(problem)))
    entry = replace(entry, findings=sorted({*entry.findings, *twin.findings}))
    seen[key] = _Seen(PageName(page.url, page.path, page.file, page.route), entry, _saw_all(page))


def _rewrite(path: Path, seen: dict[str, "_Seen"], dropped: set[str], mask: Callable[[str], str]) -> None:
    old = Baseline.load(path) if path.exists() else Baseline()
    old = replace(old, redact=lambda key: without_masks(mask(key)))
    dropped = {*map(old.recorded_as, [*dropped, *seen]), *_superseded(old, seen)}
    entries = {key: entry for key, entry in old.pages.items() if key not in dropped}
    for key, (name, entry, saw_all) in seen.items():
        recorded = old.entry_of(name)
        masked = entry.masked(mask)
        entries[mask(key)] = masked if saw_all or recorded is None else _with_the_unseen(masked, recorded)
    saved = {"baseline_version": BASELINE_VERSION, "pages": entries}
    with replacing(path) as file:
        file.write(json.dumps(saved, default=as_saved, indent=2, sort_keys=True, ensure_ascii=False) + "\n")


def as_saved(entry: Entry | OwnCanonical) -> dict[str, Any]:
    """An entry as a file holds it. One of the first release stays as it was."""
    return {name: value for name, value in vars(entry).items() if value is not None}


class _Seen(NamedTuple):
    page: PageName
    entry: Entry
    saw_all: bool


def _markup_of(entry: Entry) -> Entry:
    return replace(entry, findings=[], feed=None, own_canonical=None)


def _is_no_page_any_more(page: PageResult) -> bool:
    """Whether the site itself has said that there is nothing to audit at this address."""
    return page.outcome == "skipped" and (page.status is not None or page.code == "robots")


def _superseded(old: Baseline, seen: dict[str, _Seen]) -> set[str]:
    """Keys that give way to those with a base path, unless the file has others too and may serve several builds."""
    keys = {old.key_for(each.page) for each in seen.values()} & old.pages.keys()
    return {key for key in keys if len(keys) == len(old.pages) or old.pages[key].eligible is None}


def _entry(page: PageResult, findings: Iterable[Finding]) -> Entry:
    assert page.final is not None
    entry = Entry.of(page, [*assess(page.final, Graph(page.final.items)).has, *GUARDED_TAGS])
    feed = faulty_rows(page.feed) if page.feed else None
    return replace(entry, findings=list(map(name_of, findings)), feed=feed, made_by=VERSION)


def _saw_all(page: PageResult) -> bool:
    """Whether the page's scripts were run, and got all that they asked for."""
    return page.rendered is not None and not missing_requests(page.failed_requests)


def _with_the_unseen(new: Entry, old: Entry) -> Entry:
    """What scripts do was not seen in full, so what is recorded of it stays."""
    if not old.rendered:
        return new
    # A script may have taken the server's markup out, to put it back once its data comes.
    server = {*new.server, *old.server} if new.rendered else set(new.server)
    javascript = {*new.javascript, *old.javascript} - set(new.server)
    by_script = {name: served for name, served in (old.eligible or {}).items() if new.rendered or not served}
    return replace(
        new,
        server=sorted(server - set(new.javascript)),
        javascript=sorted(javascript),
        findings=sorted({*new.findings, *old.findings}),
        rendered=True,
        own_canonical=new.own_canonical if new.rendered else old.own_canonical,
        eligible=by_script | (new.eligible or {}),
        indexable=new.indexable and old.indexable is not False,  # A script may be what closes it.
    )
