"""Accounts: users, signing in, sessions and rate limits. No run changes any of this data.

Start with `service.AccountService`, which the web layer uses. `users` has the accounts in the
store, `openid` the sign-in provider, and `sessions` and `limiters` keep their state in a
`ttl_cache`.
"""
