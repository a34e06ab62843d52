"""The observed memory card of any harness, from its traffic."""
