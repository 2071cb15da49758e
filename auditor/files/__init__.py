"""Generic file handling: paths, archives, compression, text, JSON records, SQLite and safe output."""
