"""The one way in which pages are audited, under the library, the command line and the workers."""
