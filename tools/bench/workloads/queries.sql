CREATE TABLE orders AS
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 200000)
SELECT n AS id, n * 7919 % 5003 AS customer, printf('item %x', n * 104729 % 65521) AS item
FROM numbers;
CREATE INDEX by_customer ON orders(customer, item);
SELECT customer, count(DISTINCT item) FROM orders GROUP BY customer ORDER BY 2 DESC LIMIT 3;
SELECT count(*) FROM orders a JOIN orders b USING (customer) WHERE a.item LIKE '%ab%';
UPDATE orders SET item = upper(item) WHERE id % 3 = 0;
