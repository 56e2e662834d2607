"""A profile as one HTML page. It loads nothing and runs no script."""

from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, StrictUndefined

from regesta.inspect.wording import format_name, percent

if TYPE_CHECKING:
    from regesta.inspect.profile import Profile


def render(profile: "Profile") -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"number": "{:,}".format, "percent": percent, "name": format_name}
    template = Path(__file__).with_name("profile.html").read_text("utf-8")
    return environment.from_string(template).render(profile=profile)
