"""The only code that touches a network or a browser. It turns a target into a Capture."""
