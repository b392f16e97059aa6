"""The fiber paper's claims on OAM modes (Rawlings and Cox, arXiv:2509.20818)."""

from photelm.studies.link import Link

RULE = (
    "The paper scores the sorter by its mean share. A claim agrees if the 95% interval of the receiver's lead, "
    "over test screens, lies in the claimed range; it disagrees if the interval lies outside, and is otherwise "
    "inconclusive. A measured lead counts as a floor, since a simulated bench has fewer faults."
)
_CLAIMS = (
    ("The receiver leads by 20.32 points, Strehl 0.5 to 0.1", (0.5, 0.1), (20.32, 100)),
    ("The receiver leads by 22.3 points, Strehl 0.5 to 0.3", (0.5, 0.3), (22.3, 100)),
    ("The two are comparable (within 5 points) at Strehl 0.7", (0.7, 0.7), (-5, 5)),
    ("The sorter is better above Strehl 0.8", (1.0, 0.9), (-100, 0)),
)


def oam_claims(found: Link) -> list[list[str]]:
    """Rows of: claim, lead over the sorter's mean share, verdict, and lead over its brightest port."""
    rows = []
    for claim, strehls, (least, most) in _CLAIMS:
        share, brightest = (found.margin("receiver", sorter, *strehls) for sorter in ("sorter_share", "sorter_argmax"))
        if share and brightest:
            low, high = (100 * end for end in share["interval"])
            word = (
                "agrees"
                if least <= low <= high <= most
                else "disagrees"
                if high < least or low > most
                else "inconclusive"
            )
            rows.append(
                [
                    claim,
                    f"{100 * share['mean']:+.1f} ({low:.1f} to {high:.1f})",
                    word,
                    f"{100 * brightest['mean']:+.1f}",
                ]
            )
    return rows
