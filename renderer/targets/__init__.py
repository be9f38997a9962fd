"""What the user named, and the files of a saved page or a build folder."""
