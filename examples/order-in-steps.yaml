description: Reserve, get approval for a large order, charge and ship. What was done is undone if the order fails.
config: {shop: "http://127.0.0.1:8099"}
inputs: {order: json}
outputs: {shipment: json}
steps:
  - id: reserve
    http: {httpMethod: POST, url: $config.shop$/reservations, requestBody: $order$}
    undo:
      - {id: release, http: {httpMethod: DELETE, url: $config.shop$/reservations/$order.id$}}
  - id: approve
    if: $order.total$ > 100
    approval:
      notifications: approver@example.com
      customMessage: Order $order.id$ comes to $order.total$.
      suspensionExpiration: {expireAfterMs: 2d, remindAfterMs: 1d}
      isApproved: $approved$
  - id: refuse
    if: $approved$ = false
    return: {httpErrorCode: 403, errorMessage: Order $order.id$ was not approved}
  - id: charge
    http: {httpMethod: POST, url: $config.shop$/charges, requestBody: $order$}
    retry: {strategy: exponential, times: 4, interval: 1s}
    undo:
      - {id: refund, http: {httpMethod: DELETE, url: $config.shop$/charges/$order.id$}}
  - id: ship
    http: {httpMethod: POST, url: $config.shop$/shipments, requestBody: $order$, responseBody: $shipment$}
