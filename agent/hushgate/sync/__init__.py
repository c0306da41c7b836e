"""One kiosk and its gates: pairing, updates out and receipts back. docs/sync.md describes it."""
