"""Scheduling serial loops for a CPU. No pass here changes a bit of any result."""
