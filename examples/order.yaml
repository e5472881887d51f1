description: Reserve, get approval for a large order, charge and ship. What was done is undone if the order fails.
triggerConfigs:
  - {triggerId: api_trigger/order, startTasks: reserve}
integrationConfigParameters:
  - parameter: {key: "`CONFIG_shop`", defaultValue: "http://127.0.0.1:8099"}
integrationParameters:
  - {key: order, dataType: JSON_VALUE, inputOutputType: IN}
  - {key: shipment, dataType: JSON_VALUE, inputOutputType: OUT}
taskConfigs:
  - taskId: reserve
    displayName: Reserve stock
    task: GenericRestV2Task
    parameters: {httpMethod: POST, url: "$`CONFIG_shop`$/reservations", requestBody: $order$}
    compensationCatcherId: release
    nextTasks:
      - {taskId: approve, condition: $order.total$ > 100}
      - {taskId: charge, condition: $order.total$ <= 100}
  - taskId: approve
    displayName: Approve large order
    task: SuspensionTask
    parameters:
      notifications: approver@example.com
      customMessage: Order $order.id$ comes to $order.total$.
      suspensionExpiration: {expireAfterMs: 2d, remindAfterMs: 1d}
      isApproved: $approved$
    nextTasks:
      - {taskId: charge, condition: $approved$ = true}
      - {taskId: refuse, condition: $approved$ = false}
  - taskId: refuse
    displayName: Refuse order
    task: ReturnTask
    parameters: {httpErrorCode: 403, errorMessage: Order $order.id$ was not approved}
  - taskId: charge
    displayName: Charge card
    task: GenericRestV2Task
    taskExecutionStrategy: WHEN_ANY_SUCCEED
    parameters: {httpMethod: POST, url: "$`CONFIG_shop`$/charges", requestBody: $order$}
    conditionalFailurePolicies:
      defaultFailurePolicy: {retryStrategy: EXPONENTIAL_BACKOFF, maxRetries: 4, intervalTime: 1s}
    compensationCatcherId: refund
    nextTasks: ship
  - taskId: ship
    displayName: Ship order
    task: GenericRestV2Task
    parameters: {httpMethod: POST, url: "$`CONFIG_shop`$/shipments", requestBody: $order$, responseBody: $shipment$}
  - taskId: release
    displayName: Release stock
    task: GenericRestV2Task
    parameters: {httpMethod: DELETE, url: "$`CONFIG_shop`$/reservations/$order.id$"}
  - taskId: refund
    displayName: Refund card
    task: GenericRestV2Task
    parameters: {httpMethod: DELETE, url: "$`CONFIG_shop`$/charges/$order.id$"}
errorCatcherConfigs:
  - {errorCatcherId: release, startErrorTasks: release}
  - {errorCatcherId: refund, startErrorTasks: refund}
