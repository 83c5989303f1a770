"""Scripts that generate the project's tables and figures."""
