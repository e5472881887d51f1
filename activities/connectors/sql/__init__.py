from activities.connectors.sql.connector import SqlConnector

__all__ = ["SqlConnector"]
