"""The fault campaign: kills, full disks, flipped bits and lost mail, checked against a model."""
