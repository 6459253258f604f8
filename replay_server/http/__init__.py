"""The replay proxy's wire protocol. It accepts connections, and never opens one."""
