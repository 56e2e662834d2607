from support import accept


def test_every_dswarm_case_gives_its_expected_records(shared):
    accept("dswarm")


def test_every_tpu_run_gives_its_expected_exports(shared):
    accept("tpu")
