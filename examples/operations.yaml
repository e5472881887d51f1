# Not an integration: this declares what runs them.
scheduledTasks:
  - {name: greet, groupKey: tenant-1, order: 1, parameters: {name: first}, trigger: {interval: 1h}}
  - {name: greet, groupKey: tenant-1, order: 2, parameters: {name: second}, trigger: {interval: 1h}}
scheduledGroups:
  - {key: tenant-1, onFailure: hold}
recipes:
  - name: new-customers
    interval: 1m
    trigger: {url: "http://127.0.0.1:8099/customers", itemsPath: customers, idPath: id}
    action: {integration: greet}
brakes:
  - {integration: order, maxConcurrentRuns: 50}
