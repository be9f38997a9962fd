"""What a page shows to a person, as against what its markup claims."""
