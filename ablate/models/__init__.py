"""Talking to models: one adapter per wire protocol, with retries, prices and token counts."""
