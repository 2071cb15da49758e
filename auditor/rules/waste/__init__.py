"""Rules about wasted work and needless structure, which need only traces and no description."""
