"""The commands that work on the database. `dashboard.cli` sets Django up for them."""
