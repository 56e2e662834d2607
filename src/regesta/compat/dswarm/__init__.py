"""From d:swarm projects to a native mapping that gives the same documents."""
