"""Memory kinds: what persists outside the conversation."""
