"""A user's own folder: videos or images, with the label files of any common tool."""
