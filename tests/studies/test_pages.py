"""A result only names the function that draws it, so no type checker sees that link."""

import inspect
import subprocess
import sys
from pkgutil import resolve_name

import photelm


def kinds_of(base):
    return [kind for child in base.__subclasses__() for kind in (child, *kinds_of(child))]


def test_each_result_names_a_page_that_takes_it():
    for name in photelm.__all__:
        getattr(photelm, name)  # importing a study defines its result
    drawn = [kind for kind in kinds_of(photelm.Result) if "study" in vars(kind) and "page" not in vars(kind)]
    assert len(drawn) > 10
    for kind in drawn:
        (parameter,) = inspect.signature(resolve_name(kind.drawn_by)).parameters.values()
        assert parameter.annotation is kind


def test_no_study_loads_matplotlib_before_it_draws():
    program = "import sys; from photelm import *; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
