displayName: A charge is retried
triggerId: api_trigger/order
testInputParameters:
  - {key: order, defaultValue: {id: 7, total: 30}}
testTaskConfigs:
  - taskNumber: reserve
    mockConfig: {mockStrategy: SKIP_MOCK_STRATEGY}
  - taskNumber: approve
    assertions: [{assertionStrategy: ASSERT_NO_EXECUTION}]
  - taskNumber: charge
    mockConfig: {mockStrategy: FAILURE_MOCK_STRATEGY, failedExecutions: 2}
    assertions: [{assertionStrategy: ASSERT_SUCCESSFUL_EXECUTION}]
  - taskNumber: ship
    mockConfig:
      mockStrategy: SPECIFIC_MOCK_STRATEGY
      parameters: [{key: responseBody, value: {parcel: P1}}]
    assertions: [{assertionStrategy: ASSERT_CONDITION, condition: $shipment.parcel$ = "P1"}]
