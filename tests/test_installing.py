"""The wheel, built from a copy of the sources and installed far from them."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from support import ROOT

CATALOGUE = ROOT / "examples/library/data/catalogue.xml"
PROJECT = f"[sources.catalogue]\nfiles = '{CATALOGUE}'\nparams.source_id = '3'\n"


def call(*command, cwd, **variables):
    environment = {**os.environ, **variables}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def install(folder, **variables):
    """Gives a function that runs the installed command, with this environment's dependencies."""
    sources, target = folder / "sources", folder / "installed"
    built = shutil.ignore_patterns("*.so", "*.c", "__pycache__", "*.egg-info")
    shutil.copytree(ROOT / "src", sources / "src", ignore=built)
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, sources)
    wanted = {file.relative_to(sources / "src") for file in (sources / "src").rglob("*.*")}
    build = (sys.executable, "-m", "build", "--no-isolation", "--skip-dependency-check")
    call(*build, cwd=sources, **variables)  # an sdist, and the wheel from that
    (wheel,) = sources.glob("dist/*.whl")
    pip = (sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-compile")
    call(*pip, "--target", target, wheel, cwd=folder)
    assert [file for file in wanted if not (target / file).exists()] == []
    shutil.rmtree(sources)
    path = os.pathsep.join([str(target), sysconfig.get_path("purelib")])
    command = (sys.executable, "-S", target / "bin/regesta")  # -S: no link to the checkout
    return lambda *arguments: call(*command, *arguments, cwd=folder, PYTHONPATH=path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("compiler", "path"), [({"CFLAGS": "-O0 -g0"}, "fast"), ({"CC": "no-such-compiler"}, "slow")]
)
def test_the_wheel_gives_the_same_output_and_names_its_path(tmp_path, regesta, compiler, path):
    installed = install(tmp_path, **compiler)
    assert f"on the {path} path" in installed("--version").stdout
    converted = installed("convert", CATALOGUE)
    assert converted.stdout == regesta("convert", CATALOGUE).stdout != ""
    (tmp_path / "regesta.toml").write_text(PROJECT)
    for summary in (converted.stderr, installed("run").stderr):
        assert ("on the slow path" in summary) == (path == "slow")
