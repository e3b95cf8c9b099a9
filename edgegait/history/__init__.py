"""Who came and went: ended visits, what review keeps of them, and walking over weeks."""
