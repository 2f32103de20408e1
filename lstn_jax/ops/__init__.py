"""Arrays in, arrays out: the paper's equations and the arithmetic under them."""
