"""The cluster: mapping and enrichment by workers on other machines, through Celery on RabbitMQ.

The coordinator is the process of `regesta run`. Start with `dispatch`, which is its side, and with
`worker` and `handler` for the other. `mapping` and `enrichment` are the two kinds of `tasks`.
"""
