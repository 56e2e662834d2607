"""Visitors' stories, favourites and ratings. Each function is told who asks, and decides."""
