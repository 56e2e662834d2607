import json

SLOW = """import time, regesta
@regesta.step
def slow_step(value):
    time.sleep(0.2)
    return value
"""
MAPPING = """format = "json"
python = "steps.py"
[skip]
hidden = 'hidden'
[fields]
id = 'id | first'
title = 'title | slow_step'
"""


def test_timings_name_every_rule_with_its_line_and_leave_the_documents_alone(regesta, tmp_path):
    (tmp_path / "steps.py").write_text(SLOW)
    (tmp_path / "m.toml").write_text(MAPPING)
    (tmp_path / "in.jsonl").write_text('{"id": "a", "title": "Weirs"}\n{"id": "b", "hidden": 1}\n')
    done = regesta("convert", "in.jsonl", "-m", "m.toml", "--timings", "--report", "report.json")

    timings = json.loads((tmp_path / "report.json").read_text())["timings"]
    assert timings.keys() == {
        "parsing the record",
        "skip.hidden (m.toml, line 4)",
        "id (m.toml, line 6)",
        "title (m.toml, line 7)",
    }
    assert timings["title (m.toml, line 7)"] >= 0.2
    assert "title (m.toml, line 7)" in done.stderr
    assert done.documents == [{"id": "a", "title": ["Weirs"]}]
