"""A real MariaDB on loopback, started once for all tests. Each test gets an empty database."""

import getpass
import itertools
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from support import unavailable
from support.servers import free_port


def mariadb_program(name):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    return found or unavailable(f"MariaDB is not installed: there is no {name}")


class MariaServer:
    """Use it as a context manager."""

    def __init__(self, *options, zone="UTC"):
        self._own_options, self._zone = options, zone
        self._numbers = itertools.count(1)

    def __enter__(self):
        install = mariadb_program("mariadb-install-db")
        self._folder = Path(tempfile.mkdtemp(prefix="maria"))  # short enough for a socket
        self._options = ["--no-defaults", f"--datadir={self._folder}/data"]
        self._options += ["--innodb-log-file-size=16M", "--innodb-flush-log-at-trx-commit=2"]
        setup = ["--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run([install, *self._options, *setup], check=True, capture_output=True)
        self.port = free_port()
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._folder)

    def start(self):
        import pymysql

        command = [mariadb_program("mariadbd"), *self._options, f"--user={getpass.getuser()}"]
        command += [f"--socket={self._folder}/s", f"--pid-file={self._folder}/pid"]
        command += ["--bind-address=127.0.0.1", f"--port={self.port}"]
        command += ["--character-set-server=utf8mb4", f"--log-error={self._folder}/log"]
        self._process = subprocess.Popen(
            [*command, *self._own_options],
            stderr=subprocess.DEVNULL,
            env=os.environ | {"TZ": self._zone},
        )
        deadline = time.monotonic() + 60
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                return self.connect().close()
            except pymysql.OperationalError:
                time.sleep(0.05)
        self.kill()
        raise RuntimeError((self._folder / "log").read_text())

    def kill(self):
        self._process.kill()
        self._process.wait()

    def connect(self, database=None, autocommit=True):
        import pymysql

        return pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            user="root",
            database=database,
            autocommit=autocommit,
            client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS,
            ssl_disabled=True,
        )

    def new_database(self):
        name = f"test{next(self._numbers)}"
        MariaDatabase(self, None).run(f"CREATE DATABASE {name}")
        return MariaDatabase(self, name)


class MariaDatabase:
    def __init__(self, server, name):
        self.server, self.name = server, name
        self.url = f"mysql://root@127.0.0.1:{server.port}/{name}"

    def run(self, script):
        """Run any number of statements, and give the rows of the last."""
        with closing(self.server.connect(self.name)) as connection, connection.cursor() as cursor:
            cursor.execute(script)
            rows = cursor.fetchall()
            while cursor.nextset():
                rows = cursor.fetchall()
            return list(rows)

    @contextmanager
    def down(self):
        """The server dies at once, and is back afterwards."""
        self.server.kill()
        try:
            yield
        finally:
            self.server.start()


@pytest.fixture(scope="session")
def mariadb_server():
    with MariaServer() as server:
        yield server


@pytest.fixture
def mariadb(mariadb_server):
    return mariadb_server.new_database()
