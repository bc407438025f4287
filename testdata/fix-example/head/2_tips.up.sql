ALTER TABLE totals ADD COLUMN tip UInt64;
DROP VIEW totals_mv;
CREATE MATERIALIZED VIEW totals_mv TO totals AS
SELECT city, sum(fare) AS fare, sum(tip) AS tip FROM rides GROUP BY city;
