"""Passes that change nothing, and fail on a program that breaks a rule."""
