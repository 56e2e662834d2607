"""The tutorial in docs/workbench.md, click by click.

To take its screenshots anew: cd tests && python -m support.workbench_tutorial
"""

import io
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from support import ROOT
from support.browser import chromium
from support.workbench import opened, running

_WINDOW = {"viewport": {"width": 1180, "height": 680}}
_COMMAND = ("models.xml", "--record", "record", "-m", "models.toml", "--schema", "museum")
_KINDS = {"mod": "Stage model", "cos": "Costume", "pup": "Puppet"}


def follow(browser, folder, shoot=lambda page, name: None):
    """Gives the mapping that it ends with."""
    shutil.copy(ROOT / "examples/workbench/models.xml", folder)
    with running(folder, *_COMMAND) as address, opened(browser, address, **_WINDOW) as user:
        page = user.page
        user.map_field("number", "id")
        user.map_field("title", "title")
        user.map_field("made", "years")
        user.map_field("material", "materials")
        user.add_step("split", separators=";")
        user.add_step("lower")
        shoot(page, "map")
        user.map_field("remark", "description")
        user.add_condition("checked", "is", "yes")
        user.map_field("photo/file", "images.url")
        user.map_field("photo/view", "images.caption")
        user.map_field("creator", "people.name")
        user.map_field("role", "people.role")
        user.map_field("kind", "object_types")
        user.add_step("lookup")
        user.button("Collection").click()
        page.get_by_text("Lookup misses").wait_for()
        shoot(page, "collection")
        for code, word in _KINDS.items():
            page.locator("#collection").get_by_label(f"What {code} becomes").fill(word)
            user.button(f"Add {code} to object_types", "#collection").click()
            page.locator("#collection").get_by_label(f"What {code} becomes").wait_for(
                state="hidden"
            )
        user.button("Review and save").click()
        page.get_by_text("would be added").wait_for()
        shoot(page, "review")
        user.button("Close").click()
        user.save()
    return (folder / "models.toml").read_text()


def _keep(page, name):
    from PIL import Image

    page.mouse.move(0, 0)
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    small = picture.quantize(128, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    small.save(ROOT / f"docs/workbench-{name}.png", optimize=True)


if __name__ == "__main__":
    with chromium() as browser, TemporaryDirectory() as folder:
        print(follow(browser, Path(folder), _keep))
