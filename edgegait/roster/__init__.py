"""The enrolled people, their consent and their walks."""
