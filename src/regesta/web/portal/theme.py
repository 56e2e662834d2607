"""The institution's two colours, kept legible whatever they are."""

from regesta.web.portal.settings import PortalSettings

_Colour = tuple[int, ...]  # red, green and blue

_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
_DARKEST_PAPER = (0xF0, 0xEC, 0xE4)  # --mat in portal.css
_LEGIBLE = 4.5  # the contrast that WCAG asks of text


def stylesheet(settings: PortalSettings) -> str:
    header, accent = _parsed(settings.header_colour), _parsed(settings.accent_colour)
    on_header = max(_WHITE, _BLACK, key=lambda ink: _contrast(ink, header))
    while _contrast(accent, _DARKEST_PAPER) < _LEGIBLE:
        accent = tuple(int(part * 0.95) for part in accent)
    colours = {"header": header, "on-header": on_header, "accent": accent}
    rules = (f"  --{name}: #{bytes(colour).hex()};\n" for name, colour in colours.items())
    return f":root {{\n{''.join(rules)}}}\n"


def _parsed(text: str) -> _Colour:
    return tuple(bytes.fromhex(text[1:]))


def _contrast(one: _Colour, other: _Colour) -> float:
    dark, light = sorted(map(_luminance, (one, other)))
    return (light + 0.05) / (dark + 0.05)


def _luminance(colour: _Colour) -> float:
    shares = (part / 255 for part in colour)
    red, green, blue = (x / 12.92 if x <= 0.04045 else ((x + 0.055) / 1.055) ** 2.4 for x in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue
