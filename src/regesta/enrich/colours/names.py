"""Colour names: parsing a colour as people write it, and naming a measured one."""

import re

from regesta.errors import ConfigError, Translatable, suggest

RGB = tuple[int, int, int]

SWATCHES = {  # every name that a colour can get, in the order to show them, with a typical one
    "red": "#c0302a",
    "orange": "#e8862e",
    "yellow": "#ecd040",
    "green": "#4a8a3c",
    "turquoise": "#3cb8b0",
    "blue": "#3462b0",
    "purple": "#7a3e98",
    "pink": "#ee8fb4",
    "brown": "#74492a",
    "grey": "#8c8c8c",
    "white": "#ffffff",
    "black": "#111111",
}

_HEX = re.compile(r"#?([0-9a-f]{3}|[0-9a-f]{6})")
_FUNCTION = re.compile(r"rgb\(\s*(\d{1,3})[\s,]+(\d{1,3})[\s,]+(\d{1,3})\s*\)")


def parse_colour(text: str) -> RGB:
    """Parse "#c33", "#cc3333", "rgb(204, 51, 51)" or one of the names."""
    plain = text.strip().lower().replace("gray", "grey")
    if digits := _HEX.fullmatch(SWATCHES.get(plain, plain)):
        six = digits[1] if len(digits[1]) == 6 else "".join(2 * it for it in digits[1])
        red, green, blue = bytes.fromhex(six)
        return red, green, blue
    if (numbers := _FUNCTION.fullmatch(plain)) and max(map(int, numbers.groups())) < 256:
        return int(numbers[1]), int(numbers[2]), int(numbers[3])
    raise ConfigError(
        Translatable(
            'write a colour as "#cc3333", as "rgb(204, 51, 51)" or by its name.{hint}',
            hint=suggest(plain[:20], SWATCHES),
        )
    )


def name_of(lightness: float, chroma: float, hue: float) -> str:
    """Name a colour by its region in Oklab. The nearest swatch would call olive grey."""
    if lightness < 32 and chroma < 4:
        return "black"
    is_warm = 35 <= hue < 112
    if chroma < (4 if lightness > 86 else 2.5):  # paper and ivory pass for white
        return "white" if lightness > 86 else "grey"
    if hue < 35 or hue >= 345:
        return _reddish(lightness, chroma, hue)
    if is_warm:
        return _warm(lightness, chroma, hue)
    if hue < 172:
        return "green"
    if hue < 218:
        return "turquoise"
    if hue < 290:
        return "blue"
    return "pink" if hue > 320 and lightness > 66 else "purple"


def _reddish(lightness: float, chroma: float, hue: float) -> str:
    is_bluish = not 8 <= hue < 35
    if lightness > 70 or (lightness > 58 and (is_bluish or chroma < 10)):
        return "pink"
    if chroma < 6:
        return "purple" if is_bluish else "brown"
    return "red"


def _warm(lightness: float, chroma: float, hue: float) -> str:
    """Name a warm hue. Dark or dull orange and yellow are brown, and dark lemon is olive green."""
    if hue < 42 and chroma > 11 and lightness < 64:
        return "red"
    if hue >= 102:
        return "yellow" if lightness > 72 else "green"
    if hue >= 80:
        return "yellow" if lightness > 78 or (lightness > 64 and chroma > 8) else "brown"
    return "orange" if lightness > 84 or (lightness > 60 and chroma > 8) else "brown"
