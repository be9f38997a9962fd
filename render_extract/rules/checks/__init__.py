"""The rules themselves, by topic. Every module here is loaded, and each function declares its rules and scope."""
