"""How samples reach the pipeline: a child process, or Celery workers."""
