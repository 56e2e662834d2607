"""What visitors and curators add: accounts, stories and reports. No run touches any of it."""
