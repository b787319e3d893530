"""The one writer, its unit of work, and what each event and job does inside that."""
