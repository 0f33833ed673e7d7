"""The file readers that the datasets share."""
