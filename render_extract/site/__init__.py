"""A run over many pages: finding them, the store, and what is concluded across them."""
