"""An agent's workspace. It is sealed when it is created, and captured when the agent stops."""
