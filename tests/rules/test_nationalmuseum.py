"""Two real exports of one museum, run one over the other."""

import io
import re
import shutil
import tarfile

from support.projects import counts, holds

TITLE = re.compile(rb"(<(?:lido:)?titleSet.*?<(?:lido:)?appellationValue[^>/]*>)(?=[^<\s])", re.S)


def repacked(path, edits):
    """The same members in reverse order, some with their titles edited."""
    packed = io.BytesIO()
    with tarfile.open(path) as old:
        members = [(each, old.extractfile(each).read()) for each in old if each.isfile()]
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as new:
        for number, (member, content) in enumerate(reversed(members)):
            if number < edits:
                content, edited = TITLE.subn(rb"\1Edited: ", content)
                assert edited
            member.size = len(content)
            new.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def test_a_later_export_adds_holds_and_then_writes_only_what_is_edited(plain_library, shared):
    library, folder = plain_library, shared / "data/lido"
    later = folder / "nationalmuseum-sweden-later.tar.gz"
    library.sources["main"]["params"] = {"source_id": "9"}
    first = (folder / "nationalmuseum-sweden.xml.gz").read_bytes()
    library.write("data/first.xml.gz", first)
    assert counts(library.run()) == {"written": 5309}
    before = set(library.documents())

    library.remove("data/first.xml.gz")
    shutil.copy(later, library.folder / "data/later.tar.gz")
    report = library.run()
    assert (holds(report), report.exit_status) == ([("main", "removals", 2087, 5309)], 3)
    assert len(set(library.documents()) - before) == 25
    assert library.status().documents == 5309 + 25

    assert counts(library.run("main")) == {"swept": 2087}
    assert library.status().documents == 3247

    edited = repacked(later, edits=10)
    library.write("data/later.tar.gz", edited)
    report = library.run()
    assert counts(report) == {"written": 10, "unchanged": 3237}
    assert (report.sinks["index"].written, report.exit_status) == (10, 0)

    library.write("data/later.tar.gz", edited[: len(edited) // 2])
    assert (library.run().exit_status, library.status().documents) == (3, 3247)
    library.remove("data/later.tar.gz")
    assert (library.run().exit_status, library.status().documents) == (3, 3247)
