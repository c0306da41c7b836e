"""The gate service. Each source has a lane, and every lane goes through one warden to the door."""
