"""as_on_windows.py FOLDER FILE...: copy text files, with a byte order mark and CRLF line ends."""

import sys
from pathlib import Path

for file in map(Path, sys.argv[2:]):
    text = file.read_text("utf-8")
    Path(sys.argv[1], file.name).write_text(text, "utf-8-sig", newline="\r\n")
