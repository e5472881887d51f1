# Model-written data for public exports, where their schemas do not say enough. Keys are patterns of FOLDER/FILE.
#
#   inputs, config   values of variables
#   answers          the stub's body, by a pattern of the path
#   files            what the folder holds
#   rows             values in a table's one row
#   connections      what a name is bound to, where the export does not tell

"*":
  answers:
    "*:generateContent":
      candidates: [{content: {role: model, parts: [{text: A short answer.}]}}]
    "*:predict":
      predictions: [{content: A short answer.}]
    "*/secrets/*:access":
      payload: {data: ZHVtbXk=}
    "*/developers/*/apps*":
      credentials: [{consumerKey: dummy-key, consumerSecret: dummy-secret}]
  inputs:
    CloudPubSubMessage: {data: "7", attributes: {}, messageId: "1"}

"*/apigee-okta-sync":
  inputs:
    CloudPubSubMessage: {data: '{"protoPayload": {"response": {"name": "shop", "developerId": "ada"}}}'}

apigee-data-marketplace/*:
  answers:
    "*/storage-sync":
      fields: {entities: {arrayValue: {values: [{stringValue: orders}]}}}
    "*/data-marketplace-users/*":
      name: data-marketplace-users/ada
      fields: {email: {stringValue: ada@example.com}}

"*/ExecuteConnection":
  inputs: {connectionName: tracker, entity: issues, pageToken: "", filterClause: ""}
  connections: {tracker: SQLite}
  rows:
    issues: {id: 1, title: The lamp flickers}

"*/enrich-with-spec":
  config: {bucketName: specs}
  files: {specs/sample@example.com.yaml: "openapi: 3.0.0"}

"*/onramping_data":
  answers:
    "*/oauth2/v2.0/token": {access_token: dummy, expires_in: 3600}
    "*/Microsoft.ApiManagement/service":
      value: [{name: gate, id: /subscriptions/s/resourceGroups/g/providers/Microsoft.ApiManagement/service/gate}]
    "*/apis":
      value: [{name: orders, properties: {displayName: Orders, description: Takes orders}}]
    "*/apis/orders":
      properties: {apiRevision: "1"}
      value: {openapi: 3.0.0, info: {title: Orders}, paths: {}}
    "*/service/gate":
      properties: {gatewayUrl: "https://example.com", publisherEmail: ada@example.com, publisherName: Shop}
      sku: {name: Basic}
      systemData: {createdAt: "2026-01-01T00:00:00Z", lastModifiedAt: "2026-01-01T00:00:00Z"}

"*/ZipFlow-v1":
  answers:
    /zip-function:
      result: [{name: stops.txt, contents: "id,name\n1,Harbour\n"}]

"*/APIM-Sync":
  config:
    ApintOfframpUrl: https://example.com/offramp
    ApintOnrampUrl: https://example.com/onramp
    OnrampUpdateEmailAddress: ada@example.com
  answers:
    /offramp: {apis: [orders]}

"*/crud-ipnet-bigquery-v18":
  rows:
    squadapigee: {CPF: "123456789"}

appint-tf-sftp/*:
  inputs: {date: "1", file: stops.json}
  answers:
    /sftp-zip-function: {result: [data-1/stops.xml]}
  files:
    stops.zip: The stub unpacks it.
    aip-sftp-cache/data-1/stops.xml: <stop>Harbour</stop>
    aip-sftp-cache/data-1/stops.json: '{"stop": "Harbour"}'

"*/sftp-get-file*":
  files: {readme.txt: Read me., pub/example/readme.txt: Read me too.}

"*/upload-download-gcs-sftp":
  inputs:
    PubSubPayload: {attributes: {bucketId: inbox, objectId: a.txt}}
    CloudPubSubMessage: {attributes: {bucketId: inbox, objectId: a.txt}}
  files: {readme.txt: Read me., inbox/a.txt: Send me on., home/.keep: ""}

demo-appint-veo3/*:
  inputs: {operationUrl: "https://example.com/video:fetchPredictOperation", timeToWait: 1}
  answers:
    "*:predictLongRunning": {name: operations/1}
    "*:fetchPredictOperation":
      done: true
      response: {videos: [{gcsUri: "gs://videos/1.mp4"}]}

"*/workday-export-page":
  connections: {"{{ .WorkdayConnectionName }}": SQLite}
