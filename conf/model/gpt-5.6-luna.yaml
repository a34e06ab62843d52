defaults: [openai, _self_]
name: gpt-5.6-luna
