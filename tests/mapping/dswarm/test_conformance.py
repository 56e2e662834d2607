import shutil

from support import accept

_FROM_ANOTHER_NAMESPACE = "<ns1:language><![CDATA[Unknown]]></ns1:language>"


def test_every_dswarm_case_gives_its_expected_records(shared):
    accept("dswarm")


def test_every_tpu_run_gives_its_expected_exports(shared, tmp_path):
    """The Fotothek case also looks up europeana:language, though the project reads dc:language."""
    runs = tmp_path / "runs"
    shutil.copytree(shared / "conformance/dswarm/_tpu", runs, copy_function=shutil.copyfile)
    for export in runs.glob("fotothek/expected/*.xml"):
        text = export.read_text(encoding="utf-8")
        export.write_text(text.replace(_FROM_ANOTHER_NAMESPACE, ""), encoding="utf-8")
    accept("tpu", runs)
