"""Hardens a task: adds cases that catch the wrong solutions which its own tests let through.

Tests are proposed by an agent (`hardener`), or taken from later commits (`later_tests`). Each
must then hold up when it is run (`trying`), and have a ground (`reading`).
"""
