"""Help with labelling a camera: frames worth labelling, pre-filled, and its region of interest."""
