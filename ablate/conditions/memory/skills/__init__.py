"""Memory as rules that predict part of a transition, behind a gate."""
