"""The products of features that are bytes. They are exact integers, and much quicker than floats with VNNI."""

import numpy as np

from photelm.common.resources import for_each_batch
from photelm.common.types import Array
from photelm.readout.sums import PANEL, Sums, for_each_pair

_PIECE = 256  # rows that stay in the cache, and whose sum is exact in single precision
_BATCH = 3800  # rows that are multiplied at once, at least; many more would leave the cache
_MOST_ROWS = (2**32 - 1) // 255**2  # whose products fit 32 bits


class ByteSums:
    """Gathers rows of bytes on their way into `Sums`.

    Args:
        sums: They get the rows, at the latest when `settled` is called.
        step: The features are the bytes times this.
    """

    def __init__(self, sums: Sums, step: float) -> None:
        self._sums, self._step = sums, step
        self._waiting: list[tuple[Array, Array]] = []
        self._start_over()

    def add(self, x: Array, y: Array) -> None:
        """Take in more rows. The caller must not change them afterward.

        Args:
            x: (rows, features) in uint8, in NumPy.
            y: (rows, targets).
        """
        for start in range(0, len(x), _PIECE):
            self._waiting.append((x[start : start + _PIECE], y[start : start + _PIECE]))
            if sum(len(piece) for piece, _ in self._waiting) >= _BATCH:
                self._multiply()
            if self._count + _BATCH + _PIECE > _MOST_ROWS:
                self.settled()

    def settled(self) -> Sums:
        """The sums, with all rows so far in them."""
        self._multiply()
        sums, count, step = self._sums, self._count, self._step
        if not count:
            return sums
        means, y_total = self._totals[:, -1] / count, self._y_total[:-1]
        sums.xy += step * (self._totals[:, :-1] - np.outer(means, y_total))
        # Taking these rows' mean out, and adding the spread between the old and the new mean, is of rank two.
        sides = np.column_stack([means, step * means - sums.x_mean])
        weighted = sides * [-count * step**2, sums.count * count / (sums.count + count)]

        def center(i: int, j: int) -> None:
            block = step**2 * self._products.pop((i, j))
            block += weighted[j : j + PANEL] @ sides[i : i + PANEL].T
            sums.xx[i : i + PANEL, j : j + PANEL] += block.T

        for_each_pair(center, len(means), PANEL)
        sums.shift(count, step * means, self._y_origin + y_total / count)
        self._start_over()
        return sums

    def _start_over(self) -> None:
        self._count = 0
        self._products: dict[tuple[int, int], Array] = {}  # the blocks of X'X, not centered
        # Targets are counted from `_y_origin`, and get a last column of ones, which adds the features up.
        self._y_origin = np.zeros(len(self._sums.y_mean))
        self._y_total = np.zeros(len(self._y_origin) + 1)
        self._totals = np.zeros((len(self._sums.x_mean), len(self._y_total)))

    def _multiply(self) -> None:
        """Add the products of the waiting rows."""
        import numkong

        if not self._waiting:
            return
        pieces, targets = zip(*self._waiting, strict=True)
        y, self._waiting = np.concatenate(targets), []
        if not self._count:
            self._y_origin = y.mean(axis=0)
        y = np.column_stack([y - self._y_origin, np.ones(len(y))]).astype(np.float32)
        depth = len(y) + (16 - len(y)) % 64  # zeros pad it, since multiples of 64 take half as long again
        panels, packed = {}, {}

        def turn(columns: slice) -> None:
            panel, start = np.zeros((columns.stop - columns.start, depth), np.uint8), 0
            for whole in pieces:
                piece, rows = np.ascontiguousarray(whole[:, columns]), slice(start, start + len(whole))
                for first in range(0, len(piece), 64):
                    panel[:, rows][:, first : first + 64] = piece[first : first + 64].T
                self._totals[columns] += piece.astype(np.float32).T @ y[rows]
                start = rows.stop
            panels[columns.start], packed[columns.start] = panel, numkong.dots_pack(panel, dtype="uint8")

        def multiply(i: int, j: int) -> None:
            products = numkong.dots_symmetric(panels[i]) if i == j else numkong.dots_packed(panels[j], packed[i])
            if self._count:
                self._products[i, j] += np.asarray(products)
            else:
                self._products[i, j] = np.array(products, np.uint32)

        for_each_batch(turn, len(self._totals), PANEL)
        for_each_pair(multiply, len(self._totals), PANEL)
        self._y_total += y.sum(axis=0, dtype=float)
        self._count += len(y)
