"""Alembic runs this file as a script."""

from alembic import context

if hasattr(context, "config"):  # and not when it is merely imported
    context.configure(
        context.config.attributes["connection"],
        version_table="regesta_revision",
        transactional_ddl=True,
    )
    context.run_migrations()
