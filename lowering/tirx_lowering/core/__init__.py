"""Passes that replace the remaining tirx ops with upstream ones."""
