"""The HTML, CSS and JavaScript of the report and of the server's page."""
