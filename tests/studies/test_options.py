import inspect
from typing import get_type_hints, is_typeddict

import docstring_parser
import pytest

import photelm
from photelm.lab import BenchFile
from photelm.studies import options

GROUPS = [group for group in vars(options).values() if is_typeddict(group)]
STUDIES = [name for name in photelm.__all__ if inspect.isfunction(getattr(photelm, name))]


def help_of(item):
    return {entry.arg_name: entry.description for entry in docstring_parser.google.parse(item.__doc__).params}


@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group.__name__)
def test_an_option_with_the_help_of_a_group_has_its_type(group):
    for name, kind in get_type_hints(group, localns={"BenchFile": BenchFile}).items():
        studies = [getattr(photelm, study) for study in STUDIES]
        users = [study for study in studies if help_of(study).get(name) == help_of(group)[name]]
        assert users, f"no study uses {name}"
        for study in users:
            assert inspect.signature(study).parameters[name].annotation in (kind, kind | None), study.__name__
