"""Passes that put tirx IR in the form that the later stages rely on."""
