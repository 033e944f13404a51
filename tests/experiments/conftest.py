import importlib
import os
import sys
from pathlib import Path

import pytest

import gpulab
from gpulab.experiments import registry

PLUGIN = Path(__file__).parent / "plugin"


@pytest.fixture
def fragile(tmp_path, monkeypatch, on_emulator):
    """The experiment of plugin/fragile.py, here and in workers. Gives the folder that steers it."""
    monkeypatch.syspath_prepend(PLUGIN)
    root = Path(gpulab.__file__).parents[1]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, (PLUGIN, root))))
    monkeypatch.setenv("FRAGILE_FOLDER", str(tmp_path))
    monkeypatch.setitem(
        sys.modules, "gpulab.experiments.fragile", importlib.import_module("fragile")
    )
    monkeypatch.setitem(registry.MODULES, "fragile", "fragile")
    (tmp_path / "log").touch()
    return tmp_path
