"""Analyses over tirx IR. None of them changes it."""
