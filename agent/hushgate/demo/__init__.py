"""What the demos are made of: sample prints, a thief, a furnished site and a simulated door."""
