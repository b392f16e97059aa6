"""What the pages of all studies on a bench have in common."""

from dataclasses import replace

from photelm.report.page import Page


def with_origin(page: Page, simulated: bool) -> Page:
    """The page, saying whether its numbers were measured or simulated."""
    if simulated:
        return replace(page, lead=[*page.lead, "The bench is virtual, so all of this is simulated."])
    return replace(page, mark="Measured")
