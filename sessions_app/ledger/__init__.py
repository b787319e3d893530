"""The ledger of model requests, and everything that is derived from it."""
