triggers: [{api: greet}]
inputs: {name: {default: world}}
outputs: {greeting: string}
steps:
  - id: 1
    jsonnet: '{greeting: "Hello, %s!" % std.extVar("name")}'
