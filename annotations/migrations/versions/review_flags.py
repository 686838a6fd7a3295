"""What a run flagged about each caption under review."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("review_rows", sa.Column("flags", sa.Text(), nullable=False, server_default=""))
