"""What the files of a generated kernel promise to whoever builds and calls them. Both checks hold them to it."""
