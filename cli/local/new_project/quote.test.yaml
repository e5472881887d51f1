# yaml-language-server: $schema=../headrace.schema.json
tests:
  - name: A small order needs no approval
    inputs: {price: 19.9, quantity: 3}
    expect:
      outputs: {total: 59.7}
      skipped: approve

  - name: A large order can be refused
    inputs: {price: 250}
    mocks:                            # by the step's id
      approve: {isApproved: false}
    expect:
      error: was not approved
