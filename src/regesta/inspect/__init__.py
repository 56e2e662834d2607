"""Answers about the data and the project: init, profile, plan and why."""
