triggerConfigs:
  - triggerId: api_trigger/greet
integrationParameters:
  - {key: name, inputOutputType: IN, defaultValue: world}
  - {key: greeting, inputOutputType: OUT, dataType: STRING_VALUE}
taskConfigs:
  - taskId: 1
    task: JsonnetMapperTask
    parameters:
      template: '{greeting: "Hello, %s!" % std.extVar("name")}'
