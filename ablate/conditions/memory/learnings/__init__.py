"""Memory as learning stores, on the protocol that Agno published."""
