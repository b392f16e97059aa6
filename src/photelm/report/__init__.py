"""Pages, the style of figures, and the figures that several studies share."""
