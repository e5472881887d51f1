from activities.connectors.files.connector import FilesConnector

__all__ = ["FilesConnector"]
