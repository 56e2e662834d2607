import regesta
from support.projects import MAPPING, books


def test_a_run_tells_each_stage_and_the_records_that_it_maps_anew(plain_library):
    plain_library.write("data/a.jsonl", books(3))
    plain_library.map_with(MAPPING)
    plain_library.run()
    plain_library.map_with(MAPPING.replace("title | first", "title | upper"))
    stages = []
    regesta.run(plain_library.project, jobs=1, on_stage=stages.append)
    assert [(it.number, it.of, it.records) for it in stages] == [
        (1, 5, 0),
        (2, 5, 0),
        (2, 5, 3),
        (3, 5, 0),
        (4, 5, 0),
        (5, 5, 0),
    ]
