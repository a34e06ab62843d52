start: cold
