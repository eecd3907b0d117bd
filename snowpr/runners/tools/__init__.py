"""The code that some presets need. Each module has one `Tool`."""
