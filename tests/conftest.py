import os
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_limits

from photelm.cli import main

# Workers that run side by side would fight for the cores. A plugin may have loaded NumPy's BLAS already.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    threadpool_limits(1)


@pytest.fixture(autouse=True, scope="session")
def own_training_cache(tmp_path_factory):
    """Trainings keep their state in the user's cache, which tests must leave alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PHOTELM_CHECKPOINTS", str(tmp_path_factory.mktemp("checkpoints")))
        yield


@pytest.fixture
def photelm(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, and checks whether it succeeded."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, fails=False):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert bool(stop.value.code) == fails, err
        return SimpleNamespace(out=out, err=err)

    return call
