# yaml-language-server: $schema=../headrace.schema.json
description: Price an order, and have a large one approved.
inputs:
  price: {type: double, required: true}
  quantity: {type: int, default: 1}
outputs: {total: double}
steps:
  - id: add-up
    map: $total$ = ($price$ * $quantity$).ROUND(2)
  - if: $total$ > 100
    then:
      # Until HEADRACE_SMTP_URL is set, mail is written to .headrace/mail.
      - id: approve
        approval:
          notifications: desk@example.com
          customMessage: An order comes to $total$.
          isApproved: $approved$
      - if: NOT $approved$
        return: {httpErrorCode: 403, errorMessage: The order was not approved}
