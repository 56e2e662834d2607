"""What `regesta serve` answers: thin views over what visitors may see."""
