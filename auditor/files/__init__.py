"""File handling that is not particular to this product: archives, compression, text, JSON and safe output."""
