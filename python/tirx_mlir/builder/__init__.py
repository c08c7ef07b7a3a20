"""Building tirx IR from typed values. Whatever reads a program builds through this package."""
