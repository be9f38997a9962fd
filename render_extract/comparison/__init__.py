"""Comparing an audit with the old version of its site."""
