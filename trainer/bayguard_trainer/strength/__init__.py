"""What the oil and insulator models share: their network, its scoring and its report."""
