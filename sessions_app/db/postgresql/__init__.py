"""Django's PostgreSQL backend, with connections that are used again."""
