"""Other processes: `pool` spreads batches over all cores, and `supervised` isolates risky code."""
