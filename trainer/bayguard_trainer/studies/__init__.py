"""The papers' comparisons, run again and printed beside their results."""
