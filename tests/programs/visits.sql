-- A few seconds of sorting, indexing and joining.
CREATE TABLE visits AS
  WITH RECURSIVE counter(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM counter LIMIT 800000)
  SELECT n AS id, n * 31 % 5003 AS visitor, hex(n * 48271 % 2147483647) AS page FROM counter;
CREATE INDEX visits_by_page ON visits(page);
SELECT count(*), max(pages) FROM (SELECT count(DISTINCT substr(page, 1, 6)) AS pages FROM visits GROUP BY visitor);
SELECT count(*) FROM visits AS first JOIN visits AS again USING (page) WHERE first.visitor < 3000;
