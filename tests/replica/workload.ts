// What the live server is put through, beyond the corpus: the DDL and cascades whose effect is not in the log.

/** From before the snapshot. */
export const SETUP = String.raw`
  CREATE DATABASE app; USE app;
  CREATE TABLE accounts (id INT PRIMARY KEY, balance DECIMAL(12,2) NOT NULL);
  INSERT INTO accounts WITH RECURSIVE n (id) AS (SELECT 0 UNION ALL SELECT id + 1 FROM n WHERE id < 99) SELECT id, 100 FROM n;
  CREATE TABLE transfers (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, amount INT) PARTITION BY HASH (id) PARTITIONS 2;
  CREATE TABLE kinds (f FLOAT, d DOUBLE, b BIT(9), y YEAR, t TIME(2), dt DATETIME(3), ts TIMESTAMP(1) NULL, z DATE, wide DECIMAL(50,10),
    c CHAR(4), l VARCHAR(9) CHARSET latin1, r VARCHAR(9) CHARSET cp1251, u VARCHAR(9) CHARSET utf16, bin BINARY(3), e ENUM('a''b','ü'),
    s SET('x','y','z'), j JSON, n INT(5) UNSIGNED ZEROFILL, g INT AS (n + 1), KEY ((n * 2)));
  CREATE TABLE plain ENGINE = MyISAM SELECT id FROM accounts LIMIT 3;
  SET sql_mode = '', time_zone = '+02:00';
  INSERT INTO kinds (f, d, b, y, t, dt, ts, z, wide, c, l, r, u, bin, e, s, j, n)
    SELECT 1.2345678, 1e-7 / 3, 300, 1999, '-100:02:03.5', '2024-02-29 01:02:03.004', '2001-02-03 04:05:06.7', '2020-00-00', -0.5,
      'a\\''', '€', 'жук', '😀', 0xff, 'ü', 'x,z', JSON_OBJECT('bb', 1e15, 'a', JSON_ARRAY(1.5e0, 'q"\n', 1e-7)), 7
    FROM accounts LIMIT 3`;

export const CHANGES = String.raw`
  USE app; SET sql_mode = '', time_zone = '-03:30';
  UPDATE kinds SET n = 8 LIMIT 1; DELETE FROM kinds WHERE n = 7 LIMIT 1;
  CREATE TABLE t (id SERIAL, a SMALLINT, b VARCHAR(9), c DECIMAL(6,3), d DATE, e ENUM('p','q'), f FLOAT) COMMENT 'x' DEFAULT CHARSET latin1;
  INSERT INTO t VALUES (1, -5, '12 ', 1.255, '2020-01-02', 'q', 0.1), (2, NULL, '7', -9.995, NULL, 'p', NULL);
  ALTER TABLE t ADD n1 DECIMAL(5,2) NOT NULL DEFAULT -1.005 FIRST, ADD (n2 BIT(4) DEFAULT b'101', n3 SET('a','b') DEFAULT 'B,a'),
    ADD n4 TIMESTAMP(3) DEFAULT CURRENT_TIMESTAMP(3), ADD n5 DATETIME DEFAULT NOW(), ADD n6 TIMESTAMP DEFAULT '2020-01-01 00:00:00',
    ADD n7 ENUM('m','n') NOT NULL, ADD n8 BINARY(3) DEFAULT 'a', ADD n9 TIME NOT NULL, ADD n10 FLOAT(5,1) DEFAULT 1.26,
    ADD n11 JSON NOT NULL, ADD n12 DATE NOT NULL, ADD n13 CHAR(3) DEFAULT "é " AFTER n1, ALGORITHM = COPY;
  ALTER TABLE t MODIFY a VARCHAR(9), MODIFY b CHAR(9), MODIFY c DECIMAL(45,2), MODIFY d DATETIME(2) AFTER id, MODIFY e ENUM('q','r','P'), MODIFY f DOUBLE;
  ALTER TABLE t CHANGE a b INT, CHANGE b a BIGINT, CONVERT TO CHARACTER SET utf8mb4, ALTER n2 SET DEFAULT 9;
  ALTER TABLE t DROP INDEX id, ADD PRIMARY KEY (id), DROP n4, DROP n5 /*!50100 PARTITION BY KEY (id) PARTITIONS 2 */;
  ALTER TABLE t ADD n4 TIMESTAMP(3) DEFAULT CURRENT_TIMESTAMP(3), ADD n5 DATETIME DEFAULT NOW();
  SET binlog_row_image = MINIMAL;
  INSERT INTO t (id, n11) VALUES (3, '[]'); UPDATE t SET id = 4, n13 = '😀' WHERE id = 2; UPDATE t SET b = 1 WHERE id = 4;
  CREATE TABLE country (code VARCHAR(4) PRIMARY KEY);
  CREATE TABLE city (id INT PRIMARY KEY, code VARCHAR(4), boss INT, FOREIGN KEY (code) REFERENCES country (code) ON DELETE CASCADE ON UPDATE CASCADE,
    CONSTRAINT chain FOREIGN KEY (boss) REFERENCES city (id) ON DELETE CASCADE);
  CREATE TABLE street (name TEXT, city INT, FOREIGN KEY (city) REFERENCES city (id) ON DELETE SET NULL);
  INSERT INTO country VALUES ('fr'), ('de'), ('it'), ('é');
  INSERT INTO city VALUES (1, 'FR', NULL), (2, 'de', 1), (3, 'de', 2), (4, 'De', NULL), (5, 'it', NULL), (6, 'é', NULL);
  INSERT INTO street VALUES ('a', 3), ('a', 3), ('b', 4), ('c', 5);
  RENAME TABLE country TO land, street TO road; ALTER TABLE land RENAME COLUMN code TO iso;
  DELETE FROM land WHERE iso = 'fr'; UPDATE land SET iso = CONCAT(iso, 'u') WHERE iso <> 'it';
  SET foreign_key_checks = 0; DELETE FROM land WHERE iso = 'it'; SET foreign_key_checks = 1;
  ALTER TABLE road DROP FOREIGN KEY road_ibfk_1; DELETE FROM city WHERE id = 4;
  SET binlog_row_image = FULL, binlog_transaction_compression = ON;
  CREATE TABLE days (day DATE PRIMARY KEY, n INT); INSERT INTO days VALUES (0, 1), ('2020-01-01', 2); CREATE TABLE copied AS SELECT * FROM days;
  UPDATE days SET n = n + 1;
  XA START 'x'; UPDATE copied SET n = 9; XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x';
  CREATE TABLE texts (j TEXT, l TINYTEXT CHARSET latin1); INSERT INTO texts VALUES ('[1.50, 1e2, -0, 12345678901234567890123]', REPEAT('é', 200));
  ALTER TABLE texts CONVERT TO CHARACTER SET utf8mb4;
  ALTER TABLE texts MODIFY j JSON, ADD b VARCHAR(4) CHARSET latin1 DEFAULT _binary'é', ADD u VARCHAR(4) CHARSET latin1 DEFAULT _utf8mb4 0xC3A9;
  CREATE TABLE Upper (id INT); INSERT INTO Upper VALUES (1); DROP TABLE IF EXISTS upper, Accounts; DROP DATABASE IF EXISTS APP;
  CREATE TABLE large (id INT PRIMARY KEY, v LONGTEXT); SET binlog_transaction_compression = OFF;
  INSERT INTO large VALUES (1, REPEAT('x', 17000000)); SET binlog_row_image = MINIMAL; UPDATE large SET v = 'small'`;

/** Each changes rows of a table `t (id, v)` in a way that the log does not tell, and what the refusal says. */
export const UNFOLLOWABLE: [sql: string, cause: RegExp][] = [
  ['ALTER TABLE t TRUNCATE PARTITION p0', /without logging/],
  ['ALTER TABLE t ADD w INT AS (id + 1)', /column "w".*not in the log/],
  ['ALTER TABLE t ADD w DOUBLE DEFAULT (id * 2)', /column "w".*not in the log/],
  ['ALTER TABLE t MODIFY v TINYINT', /column "v".*"300"/],
  [
    "CREATE TABLE f (id INT) ENGINE = BLACKHOLE CONNECTION = 'mysql://u:secret@h/d/t'",
    /CONNECTION …": .*BLACKHOLE$/,
  ],
  ['SET binlog_format = STATEMENT; UPDATE t SET v = 1', /statement format/],
];
