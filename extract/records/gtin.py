"""Barcodes."""


def has_right_check_digit(digits: str) -> bool:
    """By GS1's rule, which is the same for every length."""
    return not sum(int(digit) * (3 if index % 2 else 1) for index, digit in enumerate(reversed(digits))) % 10


def is_gtin(text: str) -> bool:
    """Whether a text is a whole GTIN of any length."""
    return text.isascii() and text.isdigit() and len(text) in (8, 12, 13, 14) and has_right_check_digit(text)
