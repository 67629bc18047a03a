"""Numbers as people read them."""

import math


def number(value: float) -> str:
    """A number to four significant digits, or whole if it has more before the point."""
    if not math.isfinite(value):
        return ""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def size(count: float) -> str:
    """A number of bytes in the unit that suits it."""
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 1000 or unit == "GB":
            break
        count /= 1000
    return f"{count:.0f} {unit}" if count >= 100 or unit == "bytes" else f"{count:.1f} {unit}"


def size_change(before: int, after: int) -> str:
    """Such as "40% smaller" or "grew by 5%"."""
    return f"grew by {after / before - 1:.0%}" if after > before else f"{1 - after / before:.0%} smaller"


def counted(count: int, thing: str) -> str:
    """Such as "1 row" or "70,000 rows"."""
    return f"{count:,} {thing}{'s' * (count != 1)}"
