import runpy
from pathlib import Path

import pytest


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[1].glob("examples/*.py")), ids=lambda path: path.stem)
def test_each_example_runs_and_scores_well(path, capsys):
    runpy.run_path(str(path))
    assert 0.96 < float(capsys.readouterr().out.split()[-1]) <= 1
