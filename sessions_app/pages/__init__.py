"""What each live page shows, for its first render and for every push alike."""
