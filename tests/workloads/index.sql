-- About a second of work for sqlite3.
CREATE TABLE t AS SELECT value, hex(randomblob(8)) AS name FROM generate_series(1, 700000);
CREATE INDEX by_name ON t(name);
SELECT count(DISTINCT substr(name, 1, 4)) FROM t;
SELECT count(*) FROM t AS a JOIN t AS b USING (name);
