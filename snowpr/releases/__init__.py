"""Releases: approved tasks, frozen so that results stay comparable."""
