name: simulated-player
base_url: null
api_key_env: null
encoding: bytes
effort: null
stream: false
provider: null
# Nothing is paid. These rates only give the dollar columns and limits.usd something to count.
price: {input: 5, output: 30, cache_read: 0.5, cache_write: 6.25}
simulator: {}
