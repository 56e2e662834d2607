-- The archive's system of record, for MariaDB or MySQL. Its times are those of Japan.
CREATE TABLE zuser (
    id INTEGER PRIMARY KEY AUTO_INCREMENT,
    username VARCHAR(255) NOT NULL,
    display_name VARCHAR(255)
) CHARACTER SET utf8mb4;

CREATE TABLE item (
    id BIGINT PRIMARY KEY AUTO_INCREMENT,
    user_id INTEGER NOT NULL,
    uri VARCHAR(500) COLLATE utf8mb4_bin NOT NULL,
    attribution_uri VARCHAR(500) NOT NULL,
    title VARCHAR(255),
    description VARCHAR(500),
    text LONGTEXT,
    archive VARCHAR(50) NOT NULL,
    media_type VARCHAR(20) NOT NULL,
    layer_type VARCHAR(20) NOT NULL,
    thumbnail_url VARCHAR(500),
    media_geo_latitude DOUBLE PRECISION,
    media_geo_longitude DOUBLE PRECISION,
    location VARCHAR(100),
    media_date_created DATETIME,
    media_creator_username VARCHAR(80) NOT NULL,
    media_creator_realname VARCHAR(80),
    license VARCHAR(50),
    tags LONGTEXT,
    attributes LONGTEXT,
    child_items_count INTEGER NOT NULL,
    enabled BOOLEAN NOT NULL,
    published BOOLEAN NOT NULL,
    date_created DATETIME,
    date_updated DATETIME,
    UNIQUE (uri, user_id),
    FOREIGN KEY (user_id) REFERENCES zuser (id)
) CHARACTER SET utf8mb4;
CREATE INDEX item_by_change ON item (date_updated);

CREATE TABLE collection (
    id BIGINT NOT NULL,
    child_item_id BIGINT NOT NULL,
    PRIMARY KEY (id, child_item_id),
    FOREIGN KEY (id) REFERENCES item (id) ON DELETE CASCADE,
    FOREIGN KEY (child_item_id) REFERENCES item (id) ON DELETE CASCADE
);
CREATE INDEX collection_by_member ON collection (child_item_id);

INSERT INTO zuser (username, display_name) VALUES ('coast', '沿岸記録の会');
