defaults: [_base, _self_]
protocol: responses
name: simulated-player
base_url: null
encoding: bytes
reasoning_context: true
stream: false
# Nothing is paid. These rates only give the dollar columns and limits.usd something to count.
price: {input: 5, output: 30, cache_read: 0.5, cache_write: 6.25}
simulator: {}
