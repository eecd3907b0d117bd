"""What a model is shown of a change, and the tools with which it reads more."""
