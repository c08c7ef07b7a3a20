"""Tests compile afresh, and leave nothing in the user's cache."""

import os

os.environ["TIRX_CACHE"] = "0"
