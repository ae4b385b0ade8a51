"""The web service and its worker. Importing this package does not import Django."""
