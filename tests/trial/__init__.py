"""The core against the finite-element solver, under random duty. docs/trials.md has the method."""
