-- What format 2 adds to format_1.sql, with a made-up review. Every later release must open it, so it never changes.
UPDATE alembic_version SET version_num = '2';
CREATE TABLE reviews ( id INTEGER NOT NULL, name TEXT NOT NULL, judge TEXT NOT NULL, size INTEGER NOT NULL, CONSTRAINT pk_reviews PRIMARY KEY (id), CONSTRAINT uq_reviews_name UNIQUE (name) );
INSERT INTO "reviews" VALUES(1,'run','judge',1);
CREATE TABLE review_rows ( review_id INTEGER NOT NULL, place INTEGER NOT NULL, line INTEGER NOT NULL, image TEXT NOT NULL, image_id JSON NOT NULL, photo TEXT NOT NULL, file BLOB NOT NULL, caption TEXT NOT NULL, score DOUBLE NOT NULL, reviewed TEXT, CONSTRAINT pk_review_rows PRIMARY KEY (review_id, place), CONSTRAINT fk_review_rows_reviews FOREIGN KEY(review_id) REFERENCES reviews (id) );
INSERT INTO "review_rows" VALUES(1,0,0,'in/a.jpg',7,'a.jpg',X'2F696E2F612E6A7067','a dog',0.5,'a cat');
