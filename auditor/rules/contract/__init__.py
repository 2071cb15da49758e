"""Rules about gaps and risks in the agents' declared contracts, tools and permissions."""
