"""The configuration of d:swarm's Task Processing Unit, run as one conversion for each file."""
