import json
import subprocess
import sys
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from support import SHARED

pytest_plugins = [
    "support.needs",
    "support.conformance",
    "support.browser",
    "support.mariadb",
    "support.models",
    "support.solr",
    "support.dih",
    "support.opensearch",
    "support.postgres",
    "support.projects",
    "support.rabbitmq",
    "support.redis_server",
    "support.s3",
    "support.databases",
]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real records and conformance cases, which lies beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip(f"the real sample data is not at {SHARED}")
    return SHARED


@dataclass
class Finished:
    status: int
    stdout: str
    stderr: str

    @property
    def documents(self):
        return [json.loads(line) for line in self.stdout.split("\n") if line]


@pytest.fixture
def regesta(tmp_path):
    """Run the command as a user would, in the test's own folder."""

    def run(*arguments, stdin=b"", cwd=tmp_path, env=None):
        done = subprocess.run(
            [sys.executable, "-m", "regesta", *map(str, arguments)],
            input=stdin,
            cwd=cwd,
            env=env,
            capture_output=True,
            timeout=300,
        )
        finished = Finished(done.returncode, done.stdout.decode(), done.stderr.decode())
        assert "Traceback" not in finished.stderr, finished.stderr
        return finished

    return run
