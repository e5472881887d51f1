mocks:                                # for every case
  reserve: {}
  charge: {}
  ship: {responseBody: {parcel: P1}}
tests:
  - name: A charge is retried
    inputs: {order: {id: 7, total: 30}}
    mocks:
      charge: {fail: 503, times: 2}
    expect:
      outputs: {shipment: {parcel: P1}}
      requests:
        charge: {method: POST, url: /charges, body: {id: 7, total: 30}}
      skipped: approve

  - name: A refused order is released
    inputs: {order: {id: 8, total: 500}}
    mocks:
      approve: {isApproved: false}
      release: {}
    expect:
      error: was not approved
      requests:
        release: {method: DELETE, url: /reservations/8}
      skipped: [charge, ship]
