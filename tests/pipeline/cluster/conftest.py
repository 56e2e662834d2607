import pytest

from support.cluster import Cluster
from support.rabbitmq import PASSWORD


@pytest.fixture
def open_cluster(tmp_path, rabbitmq):
    """Whatever a test does, no process may show a traceback or the broker's password."""
    made = []

    def open_on(postgres, name="project"):
        made.append(Cluster(tmp_path / name, postgres.new_database(), rabbitmq))
        return made[-1]

    yield open_on
    for cluster in made:
        cluster.close()
    for process in (process for cluster in made for process in cluster.processes):
        print(process.output)
        assert "Traceback" not in process.output
        assert not any(part in process.output for part in PASSWORD.split(";"))


@pytest.fixture
def cluster(open_cluster, postgres):
    return open_cluster(postgres)
