"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "studies",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("task", sa.JSON(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("item_count", sa.Integer(), nullable=False),
        sa.Column("gold_count", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_studies")),
        sa.UniqueConstraint("name", name=op.f("uq_studies_name")),
    )
    op.create_table(
        "links",
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("revoked", sa.Boolean(), nullable=False),
        sa.Column("crowd", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name=op.f("fk_links_studies")),
        sa.PrimaryKeyConstraint("study_id", "id", name=op.f("pk_links")),
        sa.UniqueConstraint("token", name=op.f("uq_links_token")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "photos",
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column(
            "digest",
            sa.Text(),
            nullable=True,
            comment="Names the file in the photo folder. An imported study may have no photos.",
        ),
        sa.Column("coco_id", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name=op.f("fk_photos_studies")),
        sa.PrimaryKeyConstraint("study_id", "id", name=op.f("pk_photos")),
        sa.UniqueConstraint("study_id", "name", name=op.f("uq_photos_study_id_name")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "items",
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("photo_id", sa.Integer(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("caption", sa.Text(), nullable=True, comment="As raters see it."),
        sa.Column("other_caption", sa.Text(), nullable=True),
        sa.Column("gold_low", sa.Double(), nullable=True),
        sa.Column("gold_high", sa.Double(), nullable=True),
        sa.Column(
            "open_seats", sa.Integer(), nullable=True, comment="Raters wanted, less those who hold or have answered it."
        ),
        sa.Column("position", sa.Double(), nullable=True, comment="Its place, from 0 to 1, in a random order."),
        sa.ForeignKeyConstraint(
            ["study_id", "photo_id"], ["photos.study_id", "photos.id"], name=op.f("fk_items_photos")
        ),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name=op.f("fk_items_studies")),
        sa.PrimaryKeyConstraint("study_id", "id", name=op.f("pk_items")),
        sqlite_with_rowid=False,
    )
    op.create_index(
        op.f("ix_items_study_id_role_open_seats_position"),
        "items",
        ["study_id", "role", "open_seats", "position"],
        unique=False,
    )
    op.create_table(
        "raters",
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("pseudonym", sa.Text(), nullable=False),
        sa.Column("excluded", sa.Boolean(), nullable=False),
        sa.Column("answered", sa.Integer(), nullable=False),
        sa.Column("turns", sa.Integer(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=True, comment="What the rater's browser holds."),
        sa.Column("link_id", sa.Integer(), nullable=True),
        sa.Column("consented_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["study_id", "link_id"], ["links.study_id", "links.id"], name=op.f("fk_raters_links")),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name=op.f("fk_raters_studies")),
        sa.PrimaryKeyConstraint("study_id", "id", name=op.f("pk_raters")),
        sa.UniqueConstraint("study_id", "name", name=op.f("uq_raters_study_id_name")),
        sa.UniqueConstraint("study_id", "secret", name=op.f("uq_raters_study_id_secret")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "assignments",
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("rater_id", sa.Integer(), nullable=True, comment="Null where an imported file does not say."),
        sa.Column(
            "repeat",
            sa.Integer(),
            nullable=False,
            comment="Above 0 only where a file has several rows of a rater's item.",
        ),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("swapped", sa.Boolean(), nullable=False, comment="The other caption was shown first."),
        sa.Column("held_until", sa.Double(), nullable=True),
        sa.Column("answered_at", sa.Double(), nullable=True),
        sa.Column("seconds", sa.Double(), nullable=True),
        sa.Column("comment", sa.Text(), nullable=True),
        sa.Column("wrong_words", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("written", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["study_id", "item_id"], ["items.study_id", "items.id"], name=op.f("fk_assignments_items")
        ),
        sa.ForeignKeyConstraint(
            ["study_id", "rater_id"], ["raters.study_id", "raters.id"], name=op.f("fk_assignments_raters")
        ),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name=op.f("fk_assignments_studies")),
        sa.PrimaryKeyConstraint("study_id", "id", name=op.f("pk_assignments")),
        sa.UniqueConstraint(
            "study_id", "item_id", "rater_id", "repeat", name=op.f("uq_assignments_study_id_item_id_rater_id_repeat")
        ),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_assignments_study_id_held_until"), "assignments", ["study_id", "held_until"], unique=False)
    op.create_index(
        op.f("ix_assignments_study_id_rater_id_state_id"),
        "assignments",
        ["study_id", "rater_id", "state", "id"],
        unique=False,
    )
    op.create_table(
        "credits",
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("item_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("system", sa.Text(), nullable=False),
        sa.Column("side", sa.Integer(), nullable=False, comment="0 for the item's caption, 1 for its other caption."),
        sa.Column("caption", sa.Text(), nullable=False, comment="As the system wrote it."),
        sa.Column("by_human", sa.Boolean(), nullable=True, comment="Null where an imported file does not say."),
        sa.Column("steering", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(["study_id", "item_id"], ["items.study_id", "items.id"], name=op.f("fk_credits_items")),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name=op.f("fk_credits_studies")),
        sa.PrimaryKeyConstraint("study_id", "item_id", "system", name=op.f("pk_credits")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "scores",
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("criterion", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["study_id", "assignment_id"],
            ["assignments.study_id", "assignments.id"],
            name=op.f("fk_scores_assignments"),
        ),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name=op.f("fk_scores_studies")),
        sa.PrimaryKeyConstraint("study_id", "assignment_id", "criterion", name=op.f("pk_scores")),
        sqlite_with_rowid=False,
    )
