"""SQLite databases and small files that survive a power cut."""
