"""One encrypted file that makes a kiosk again on any machine. docs/backup.md specifies it."""
