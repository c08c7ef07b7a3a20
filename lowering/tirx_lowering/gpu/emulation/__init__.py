"""The meaning of PTX instructions, in portable ops."""
