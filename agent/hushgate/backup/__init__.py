"""One encrypted file that makes a kiosk again on any machine. docs/store-format.md specifies it."""
