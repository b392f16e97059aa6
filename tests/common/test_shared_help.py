import inspect

import pytest

from photelm.common.shared_help import shares_options


class Beam:
    """A group.

    Attributes:
        power: In W.
        waist: In m, at the
            focus.
        unused: By nobody.
    """


def test_a_docstring_gains_what_it_leaves_out_in_the_order_of_the_signature():
    @shares_options(Beam)
    def irradiance(waist, power):
        """At the center.

        Args:
            power: In W, behind the lens.

        Returns:
            In W/m^2.
        """

    args = "Args:\n    waist: In m, at the\n        focus.\n    power: In W, behind the lens."
    assert inspect.getdoc(irradiance) == f"At the center.\n\n{args}\n\nReturns:\n    In W/m^2."


def test_a_class_keeps_its_attributes_behind_the_new_args():
    @shares_options(Beam)
    class Laser:
        """A source.

        Attributes:
            hours: Of use.
        """

        def __init__(self, power): ...

    assert inspect.getdoc(Laser) == "A source.\n\nArgs:\n    power: In W.\n\nAttributes:\n    hours: Of use."


def test_a_parameter_that_nobody_explains_is_named():
    with pytest.raises(KeyError, match="color"):

        @shares_options(Beam)
        def shine(color):
            """Shine."""
