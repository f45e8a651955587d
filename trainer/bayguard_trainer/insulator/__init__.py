"""Flashover voltage of polluted insulators."""
