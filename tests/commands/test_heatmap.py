"""What a heatmap must not hide."""

import re

from harness import Case
from writer import write_npy


class ZeroLines(Case):
    def cells(self, is_zero, rows=300, columns=200):
        values = [0 if is_zero(row, column) else 1 + row % 7 for row in range(rows) for column in range(columns)]
        text = self.text(write_npy(self.folder / "m.npy", values, (rows, columns)), "heatmap m")
        return {int(first): re.findall("..", cells) for first, cells in re.findall(r"(?m)^ *(\d+) (\S+)$", text)}

    def test_one_row_of_zeros_shows_in_its_band(self):
        cells = self.cells(lambda row, column: row == 123)
        band = max(first for first in cells if first <= 123)
        self.assertEqual([first for first, row in cells.items() if "00" in row], [band])
        self.assertEqual(set(cells[band]), {"00"})

    def test_one_column_of_zeros_shows_in_every_band(self):
        for row in self.cells(lambda row, column: column == 199).values():
            self.assertEqual([at for at, cell in enumerate(row) if cell == "00"], [len(row) - 1])

    def test_lines_with_one_value_and_a_mostly_empty_tensor_get_no_mark(self):
        for is_zero in (lambda row, column: (row == 5) != (column == 9), lambda row, column: row > 9 or column > 9):
            cells = self.cells(is_zero)
            self.assertGreater(len(cells), 9)
            self.assertNotIn("00", [cell for row in cells.values() for cell in row])
