"""A twin that is a measured matrix, found from the intensities of any patterns."""
