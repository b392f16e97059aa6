"""Figures, and one self-contained HTML page, from a result."""

from photelm.report.run_page import RUN_OUTPUTS, write_report

__all__ = ["RUN_OUTPUTS", "write_report"]
