"""The kinds of plugin, and how installed and local plugins are found."""
