"""What the service's use cases return, and its routes send. It imports with pydantic alone.

Class names are the names of the OpenAPI schemas, so they never change.
"""
