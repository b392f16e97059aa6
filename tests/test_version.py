import re
from pathlib import Path

from photelm import __version__
from photelm.common.versions import versions


def test_the_command_the_results_and_the_citation_give_one_version(photelm):
    citation = (Path(__file__).parents[1] / "CITATION.cff").read_text(encoding="utf-8")
    assert re.findall(r"^version: (.*)", citation, re.MULTILINE) == [__version__]
    assert photelm("--version").out == f"photelm {__version__}\n"
    assert versions()["photelm"] == __version__
