"""People's records: finding, changing, exporting and erasing them."""
