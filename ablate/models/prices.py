"""Dollars per call. This is the only place where tokens are priced."""

from datetime import date
from importlib.metadata import version

from ablate.cards.traffic import Usage
from ablate.config.model import ModelSpec, Price
from ablate.episode.records import Cost


def cost(spec: ModelSpec, usage: Usage) -> Cost:
    price = spec.price
    usd = _listed(spec, usage) if price.input is None or price.output is None else _configured(price, usage)
    return Cost(usage.total, None if usd is None else round(usd, 9))


def source(spec: ModelSpec) -> str:
    """Where the dollar figures come from. Listed prices change, so each call is priced at its own date."""
    if spec.price.input is not None:
        return "set in the config: " + ", ".join(
            f"{key} {rate:g}" for key, rate in spec.price if rate is not None
        )
    if _listed(spec, Usage()) is None:
        return "unknown"
    return f"genai-prices {version('genai-prices')}, looked up on {date.today()}"


def worst_cost(spec: ModelSpec, input_tokens: int) -> Cost:
    """The most that a call can be billed: nothing read from the cache, and all the output allowed."""
    written, plain = (
        cost(spec, Usage(input_tokens, 0, cache_writes, spec.max_output_tokens))
        for cache_writes in (input_tokens, 0)
    )
    return written if (written.usd or 0) >= (plain.usd or 0) else plain


def _configured(price: Price, usage: Usage) -> float:
    rate = price.input or 0.0
    uncached = usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens
    per_million = (
        uncached * rate
        + usage.cached_tokens * (rate if price.cache_read is None else price.cache_read)
        + usage.cache_write_tokens * (rate if price.cache_write is None else price.cache_write)
        + usage.output_tokens * (price.output or 0.0)
    )
    return per_million / 1e6


def _listed(spec: ModelSpec, usage: Usage) -> float | None:
    # These change the bill by rates that are not listed.
    unlisted = (
        spec.request.get("inference_geo")
        or (spec.request.get("prompt_cache_options") or {}).get("ttl") == "12h"
    )
    if spec.provider is None or unlisted:
        return None
    import genai_prices

    long_lived = (spec.request.get("cache_control") or {}).get("ttl") == "1h"
    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        cache_write_1h_tokens=usage.cache_write_tokens if long_lived else None,
        output_tokens=usage.output_tokens,
    )
    context = {key: str(spec.request[key]) for key in ("service_tier", "speed") if spec.request.get(key)}
    try:
        calculation = genai_prices.calc_price(
            tokens,
            spec.name,
            provider_id=spec.provider,
            price_context=context,
        )
    except LookupError:
        return None
    return float(calculation.total_price)
