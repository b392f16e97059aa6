"""Text and tables for LaTeX."""

from collections.abc import Sequence

_SPECIAL = {letter: "\\" + letter for letter in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, it would be taken for an option of the line break before it
    "*": "{*}",
    "±": r"\ensuremath{\pm}",
    "µ": r"\ensuremath{\mu}",
    "°": r"\ensuremath{^\circ}",
    "\n": " ",
}
_LONGEST_UNBROKEN = 40  # letters in a cell


def escaped(text: str) -> str:
    """Any text, so that it stays text."""
    return "".join(_SPECIAL.get(letter, letter) for letter in text)


def latex_table(caption: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table that needs the package booktabs. Columns of long text wrap."""
    columns = list(zip(*([header] if header else []), *rows, strict=True))
    is_long = [max(map(len, column)) > _LONGEST_UNBROKEN for column in columns]
    kinds = "".join(f"p{{{0.6 / sum(is_long):.2f}\\linewidth}}" if own else "l" for own in is_long) or "l"

    def line(cells: Sequence[str]) -> str:
        return "    " + " & ".join(map(escaped, cells)) + r" \\"

    return "\n".join(
        [
            r"\begin{table}",
            rf"  \caption{{{escaped(caption)}}}",
            r"  \centering",
            rf"  \begin{{tabular}}{{{kinds}}}",
            r"    \toprule",
            *([line(header), r"    \midrule"] if header else []),
            *map(line, rows),
            r"    \bottomrule",
            r"  \end{tabular}",
            r"\end{table}",
        ]
    )
