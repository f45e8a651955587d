"""A simulated substation: the test bench, and the demo."""
