"""Builds and runs the compiled modules with gcc's address and undefined-behaviour sanitizers."""

import os
import subprocess
import sys
import sysconfig
from importlib import import_module

from support import ROOT

FOLDER = ROOT / "build/fuzz"
MODULES = (
    "regesta.formats.marc.compiled.scanner",
    "regesta.formats.table.compiled",
    "regesta.formats.xml.compiled.tree",
    "regesta.formats.xml.searching",
)
FLAGS = "-O1 -g1 -shared -fPIC -fsanitize=address,undefined -fno-sanitize-recover=all"


def is_on():
    return "libasan" in os.environ.get("LD_PRELOAD", "")


def run(arguments):
    """Fuzz in a new process, as the checks must be loaded before Python is."""
    for module in MODULES:
        _build(ROOT / "src" / f"{module.replace('.', '/')}.pyx")
    library = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    settings = {
        "LD_PRELOAD": library,
        "PYTHONMALLOC": "malloc",  # Python's own pools would hide where a block ends
        "ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=2",
    }
    command = [sys.executable, "-m", "fuzz", *arguments]
    return subprocess.run(command, env=os.environ | settings).returncode == 0


def prefer_own_build():
    for module in MODULES:
        import_module(module.rpartition(".")[0]).__path__.insert(0, str(FOLDER))
        assert import_module(module).__file__.startswith(str(FOLDER))


def _build(source):
    code, built = FOLDER / f"{source.stem}.c", FOLDER / f"{source.stem}.so"
    edited = max(part.stat().st_mtime for part in [source, *(ROOT / "src").rglob("*.pxi")])
    if built.exists() and built.stat().st_mtime > edited:
        return
    FOLDER.mkdir(parents=True, exist_ok=True)
    subprocess.run([sys.executable, "-m", "cython", source, "-o", code], check=True)
    headers = sysconfig.get_path("include")
    subprocess.run(["gcc", *FLAGS.split(), "-I", headers, code, "-o", built], check=True)
