"""A spec's value that may be a range."""

from typing import Any

from pydantic import BeforeValidator

Range = tuple[float, float]  # its ends are equal if the value is known


def within(lowest: float, highest: float) -> BeforeValidator:
    def ends(value: Any) -> Range:
        pair = value if isinstance(value, list) else [value, value]
        numbers = len(pair) == 2 and all(type(each) in (int, float) for each in pair)
        if not (numbers and lowest <= pair[0] <= pair[1] <= highest):
            raise ValueError(
                f"Should be a number or a rising range, from {lowest:g} to {highest:g}"
            )
        return float(pair[0]), float(pair[1])

    return BeforeValidator(ends)
