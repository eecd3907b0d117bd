"""Hardens a task: adds cases that catch the wrong solutions which its own tests let through.

Tests are proposed by an agent (`hardener`), taken from later commits, or made for mutants. Each
must then hold up when it is run (`trying`), and have a ground (`reading`).
"""
