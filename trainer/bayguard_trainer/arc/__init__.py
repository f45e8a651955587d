"""The arc between opening low-voltage contacts: its solver, and the model trained on it."""
