"""`--compare`: what the other side is, and the store and session that it gets."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from render_extract.errors import UsageError
from render_extract.extract.model.urls import origin_of
from render_extract.renderer.secrets import Secrets, login_in
from render_extract.renderer.targets.parse import Target, parse_target
from render_extract.rules.baseline import Baseline
from render_extract.session.core import AsyncSession, Remote
from render_extract.site.comparing import Terms
from render_extract.site.other_side import OtherSide, is_one_pair, plan_for
from render_extract.site.plan import Plan, fingerprint
from render_extract.site.run import Run
from render_extract.site.store import Store, is_store
from render_extract.site.store_format import RunState


@dataclass(frozen=True)
class Reference:
    """What --compare names: a `store`, or else `targets` to load."""

    name: str
    store: Path | None
    targets: list[Target]

    @property
    def logins(self) -> list[str]:
        """Those that its addresses hold."""
        return list(filter(None, (login_in(target.url) for target in self.targets if target.url)))

    @staticmethod
    def parse(text: str) -> "Reference":
        """Raises UsageError where it is nothing that can be compared with."""
        if is_store(Path(text)):
            return Reference(text, Path(text), [])
        targets = parse_target(text)
        if targets[0].problem and not targets[0].in_build:
            raise UsageError(f"--compare {targets[0].name}: {targets[0].problem}")
        return Reference(targets[0].name if targets[0].url else text, None, targets)


@contextmanager
def other_side(
    reference: Reference, plan: Plan, store: Store, session: AsyncSession, remote: Remote | None, resumes: bool
) -> Iterator[tuple[OtherSide, AsyncSession | None]]:
    """Open the other side. One that is loaded has a session, and a store beside ours for as long as it may resume."""
    base_url = session.options.base_url
    terms = Terms(session.redactor.redact(reference.name), session.policy, session.is_gate)
    terms = replace(terms, would_have=lambda path: plan.would_have(path, base_url))
    if reference.store:
        with closing(Store(reference.store, writing=False)) as stored:
            stored.redactor = store.redactor
            yield OtherSide(stored, None, replace(terms, is_one_pair=plan.is_one_page and stored.is_one_page())), None
        return

    their_plan, their_session = plan_for(plan, reference.targets, base_url), _session_for(reference, session, remote)
    asked = fingerprint(their_plan, their_session.options, their_session.policy, is_gate=False)
    path = _place_beside(store.path, asked if resumes else None) if store.path else None
    with closing(Store(path)) as theirs:
        theirs.redactor = store.redactor
        run = Run(theirs, their_plan, their_session)
        theirs.state.is_other_side |= not theirs.state.fingerprint
        run.begin()
        yield OtherSide(theirs, run, replace(terms, is_one_pair=is_one_pair(plan, reference.targets))), their_session
    comparison = store.state.comparison
    if path and theirs.state.is_other_side and comparison and not comparison.problems:
        path.unlink()


def _place_beside(store: Path, resumed: str | None) -> Path:
    """`shop.db-other`, or a later name where that is the user's. `resumed` is the fingerprint to go on with."""
    for number in count(1):
        path = Path(f"{store}-other{number if number > 1 else ''}")
        state = _state_of(path)
        if state and resumed and state.fingerprint == resumed and not state.finished:
            break
        if state and state.is_other_side:
            path.unlink()
        if not os.path.lexists(path):
            break
    return path


def _state_of(path: Path) -> RunState | None:
    try:
        with closing(Store(path, writing=False)) as store:
            return store.state
    except UsageError:
        return None


def _session_for(reference: Reference, ours: AsyncSession, remote: Remote | None) -> AsyncSession:
    """The other side gets the secrets only where its origin is one that was named for them."""
    url, secrets = reference.targets[0].url or "", ours.keyring.secrets
    origin = origin_of(url)
    theirs = replace(secrets, origins=[origin]) if origin in ours.keyring.origins else Secrets(proxy=secrets.proxy)
    policy = replace(ours.policy, baseline=Baseline())
    session = AsyncSession(replace(ours.options, also_as=()), theirs, policy, remote=remote, readers=ours.readers)
    session.keyring.keep_login(url)
    return session
