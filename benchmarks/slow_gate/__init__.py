"""A gate on a simulated slow machine, beside the gate of another checkout."""
