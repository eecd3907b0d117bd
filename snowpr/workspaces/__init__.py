"""An agent's workspace: sealed when it is made, and captured when the agent stops."""
