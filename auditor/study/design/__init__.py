"""Price a system without traces: generate runs from its assumed workloads, and study them like real ones."""
