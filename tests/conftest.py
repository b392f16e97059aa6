from types import SimpleNamespace

import pytest

from photelm.cli import main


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
