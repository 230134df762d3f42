"""A file that is saved again while the screen shows it."""

import json
import math
import struct
import unittest

from terminal import TerminalTest


def save(path, **values):
    header = {key: {"dtype": "F32", "shape": [1], "data_offsets": [4 * i, 4 * i + 4]} for i, key in enumerate(values)}
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + struct.pack(f"<{len(values)}f", *values.values()))


class SavedAgain(TerminalTest):
    def test_the_title_the_list_and_the_preview_follow_the_file(self):
        path = self.scratch() / "latest.safetensors"
        save(path, a=1.5, b=2.5)
        term = self.open(path)
        term.see("No NaN")
        term.press("Down")
        term.see(r"array\(\[2\.5\]")
        save(path, b=7.5, a=math.nan)
        term.see("NaN in a")
        term.see(r"array\(\[7\.5\]")
        term.see(r"^> b ")
        term.see_no("problem")
        save(path, c=3.5, d=4.5)
        term.see("No NaN")
        term.see(r"array\(\[3\.5\]")


if __name__ == "__main__":
    unittest.main()
