"""What stands for a secret in a store, a baseline or a message to a worker.

`[redacted]` would make two pages one, and one page two once the password changes. A mask is a short one-way digest
instead. It tells nothing of its secret, but a text can be tested against it: `/_redacted_5e1c07a9b2d4__/kettle` is
known for `/shop/kettle` whatever the password is by then. Reports show every mask as `[redacted]`.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

REDACTED = "[redacted]"
MASK = re.compile(r"_redacted_[0-9a-f]+_e?_")
_START = "_redacted_"
_WHOLE_OR_CUT_OFF = re.compile(rf"{MASK.pattern}|{_START}[0-9a-f]*_?(?=…)")
_UNGUESSABLE_LENGTH = 24
_MOST_MASKS_IN_A_TEXT = 3
_LONGEST_TEXT = 2048


@lru_cache(maxsize=4096)
def mask_of(secret: str) -> str:
    """The same for the same text, in every run. A short one is slow to digest, so that it is slow to guess."""
    cost = 2**13 if len(secret) < _UNGUESSABLE_LENGTH else 2
    digest = hashlib.scrypt(secret.encode(errors="replace"), salt=b"render-extract", n=cost, r=8, p=1, dklen=6)
    return f"{_START}{digest.hex()}__"


def has_mask(text: str) -> bool:
    """Whether anything in the text is masked."""
    return _START in text and MASK.search(text) is not None


def without_masks(text: str) -> str:
    """The text as a report shows it."""
    return _WHOLE_OR_CUT_OFF.sub(REDACTED, text) if _START in text else text


def unmasked(text: str, secrets: Mapping[str, str]) -> str:
    """The text with those `secrets` put back, which are given by their masks. Any other mask stays."""
    return MASK.sub(lambda found: secrets.get(found[0], found[0]), text) if _START in text else text


def stands_for(masked: str, plain: str) -> bool:
    """Whether two texts are the same, but for what the first has masked."""
    return masked == plain or (has_mask(masked) and MaskedTexts([masked]).find(plain) is not None)


class MaskedTexts:
    """Texts with masks, to be found by their plain forms. `secrets` has what the masks have turned out to stand for."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.secrets: dict[str, str] = {}
        self._texts: set[str] = set()
        # By the start and the end of a text: the pieces that stand around its masks.
        self._shapes: dict[str, dict[str, set[tuple[str, ...]]]] = defaultdict(lambda: defaultdict(set))
        for text in filter(has_mask, texts):
            pieces = tuple(MASK.split(text))
            if len(pieces) - 1 <= _MOST_MASKS_IN_A_TEXT:
                self._texts.add(text)
                self._shapes[pieces[0]][pieces[-1]].add(pieces)

    def __bool__(self) -> bool:
        return bool(self._texts)

    def find(self, plain: str) -> str | None:
        """The masked text that stands for this one, if there is one."""
        for pieces in self._shapes_around(plain):
            found = re.fullmatch("(.+?)".join(map(re.escape, pieces)), plain, re.DOTALL)
            hidden = found.groups() if found else ()
            masks = [each if MASK.fullmatch(each) else mask_of(each) for each in hidden]
            masked = "".join(piece + mask for piece, mask in zip(pieces, [*masks, ""], strict=False))
            if found and masked in self._texts:
                self.secrets |= {mask: each for mask, each in zip(masks, hidden, strict=True) if mask != each}
                return masked
        return None

    def _shapes_around(self, plain: str) -> list[tuple[str, ...]]:
        if not self._texts or len(plain) > _LONGEST_TEXT:
            return []
        cuts = range(len(plain) + 1)
        by_end = [self._shapes[plain[:cut]] for cut in cuts if plain[:cut] in self._shapes]
        return [pieces for shapes in by_end for cut in cuts for pieces in shapes.get(plain[cut:], ())]
