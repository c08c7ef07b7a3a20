"""Instrumenting a CPU build, so that it reports what a program does wrong."""
