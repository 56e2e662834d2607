"""What a selector means in each family of formats."""
