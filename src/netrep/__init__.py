"""Which representation of network traffic, with which classifier, detects attacks best."""
