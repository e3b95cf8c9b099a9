"""Many doors under one operator. `protocol` is what the two sides say to each other."""
