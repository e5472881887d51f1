"""The store holds definitions. Executions are in Temporal."""
